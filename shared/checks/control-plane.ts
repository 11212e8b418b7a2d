import { CHANGE, DELETE, intersect, rule } from '../rbac/rules.ts';
import { RBAC_GROUP } from '../rbac/snapshot.ts';
import { permissionCheck } from './permission.ts';

const EDIT = ['patch', 'update'];
export const RBAC_WRITE = permissionCheck({
  id: 'rbac-write',
  title: 'Hands out access',
  severity: 'high',
  consequence:
    "Can pass its own access to anyone, and take away other people's. Alone it cannot gain more than it has.",
  fix: 'Remove write and delete on roles and bindings, and change access through a reviewed repository.',
  asks: {
    anywhere: [rule(CHANGE, RBAC_GROUP, 'rolebindings roles')],
    clusterWide: [rule(CHANGE, RBAC_GROUP, 'clusterrolebindings clusterroles')],
  },
});

export const RBAC_ESCALATE = permissionCheck({
  id: 'rbac-escalate',
  title: 'Raises its own access',
  severity: 'critical',
  cis: '5.1.8',
  consequence: 'Can write permissions that it does not hold into a role, and so become an administrator.',
  fix: 'Remove the escalate verb, or the * that includes it.',
  anyName: true,
  asks: {
    anywhere: [rule(['escalate'], RBAC_GROUP, 'roles')],
    clusterWide: [rule(['escalate'], RBAC_GROUP, 'clusterroles')],
  },
});

export const RBAC_BIND = permissionCheck({
  id: 'rbac-bind',
  title: 'Grants roles that it does not hold',
  severity: 'critical',
  cis: '5.1.8',
  consequence: "Can give itself or anyone a stronger role, an administrator's included.",
  fix: 'Remove the bind verb, or the * that includes it.',
  anyName: true,
  asks: { anywhere: [rule(['bind'], RBAC_GROUP, 'clusterroles roles')] },
});

const KYVERNO_KINDS = 'deletingpolicies generatingpolicies imagevalidatingpolicies mutatingpolicies validatingpolicies';

export const ADMISSION_WRITE = permissionCheck({
  id: 'admission-write',
  title: 'Changes the admission rules',
  severity: 'critical',
  cis: '5.1.12',
  consequence:
    'Can switch off the rules that vet what enters the cluster, or read and rewrite everything on its way in.',
  fix: 'Leave webhook configurations, admission policies and their exceptions to the platform pipeline.',
  asks: {
    anywhere: [
      rule(CHANGE, 'kyverno.io', 'policies policyexceptions'),
      rule(CHANGE, 'policies.kyverno.io', `policyexceptions ${KYVERNO_KINDS.replace(/\S+/g, 'namespaced$&')}`),
      rule(CHANGE, 'config.gatekeeper.sh', 'configs'),
    ],
    clusterWide: [
      rule(
        CHANGE,
        'admissionregistration.k8s.io',
        'webhookconfigurations admissionpolicies admissionpolicybindings'.replace(/\S+/g, 'mutating$& validating$&'),
      ),
      rule(CHANGE, 'kyverno.io', 'clusterpolicies'),
      rule(CHANGE, 'policies.kyverno.io', KYVERNO_KINDS),
      rule(CHANGE, 'templates.gatekeeper.sh', 'constrainttemplates'),
      rule(CHANGE, 'constraints.gatekeeper.sh mutations.gatekeeper.sh', '*'),
    ],
  },
});

export const NAMESPACE_WRITE = permissionCheck({
  id: 'namespace-write',
  title: 'Switches off Pod Security',
  severity: 'high',
  consequence: "Can change a namespace's labels, which decide whether privileged programs may run in it.",
  fix: 'Remove update and patch on namespaces.',
  asks: { anywhere: [rule(EDIT, '', 'namespaces')] },
  refine(hit) {
    if (hit.namespace === null || hit.namespace.includes('*')) return hit;
    // A RoleBinding reaches only its own Namespace object.
    const own = rule(EDIT, '', 'namespaces', [hit.namespace]);
    const grants = hit.grants.filter((grant) => intersect(grant.rules, own).length > 0);
    return grants.length > 0 ? { ...hit, grants } : undefined;
  },
});

export const API_WRITE = permissionCheck({
  id: 'api-write',
  title: "Changes the cluster's API",
  severity: 'high',
  consequence: 'Can delete a whole kind of object with all its data, or route API requests to a server of its own.',
  fix: 'Remove write and delete on customresourcedefinitions and apiservices, or limit them to named ones.',
  asks: {
    clusterWide: [
      rule(CHANGE, 'apiextensions.k8s.io', 'customresourcedefinitions'),
      rule(CHANGE, 'apiregistration.k8s.io', 'apiservices'),
    ],
  },
});

export const SYSTEM_CONFIG_WRITE = permissionCheck({
  id: 'system-config-write',
  title: "Edits the cluster's logins or DNS",
  severity: 'critical',
  consequence: 'Can make any AWS identity an administrator through aws-auth, or redirect all traffic through coredns.',
  fix: 'Remove update and patch on configmaps in kube-system, or limit them to names other than aws-auth and coredns.',
  anyName: true,
  onlyIn: 'kube-system',
  asks: { anywhere: [rule(EDIT, '', 'configmaps', ['aws-auth', 'coredns'])] },
});

export const NETWORK_WRITE = permissionCheck({
  id: 'network-write',
  title: 'Redirects or opens network traffic',
  severity: 'medium',
  consequence: "Can remove the firewall between applications, or send a service's traffic somewhere else.",
  fix: 'Remove write and delete on networkpolicies, endpoints and endpointslices, and write on services/status.',
  asks: {
    anywhere: [
      rule(CHANGE, 'networking.k8s.io', 'networkpolicies'),
      rule(CHANGE, '', 'endpoints'),
      rule(CHANGE, 'discovery.k8s.io', 'endpointslices'),
      rule(EDIT, '', 'services/status'),
    ],
  },
});

export const QUOTA_WRITE = permissionCheck({
  id: 'quota-write',
  title: 'Lifts resource limits',
  severity: 'medium',
  consequence: 'Can remove the limits that keep one team from using up the cluster.',
  fix: 'Remove write and delete on resourcequotas and limitranges.',
  asks: { anywhere: [rule(CHANGE, '', 'limitranges resourcequotas')] },
});

export const EVENTS_DELETE = permissionCheck({
  id: 'events-delete',
  title: 'Erases events',
  severity: 'medium',
  consequence: 'Can delete the record of what recently happened, and so hide an intrusion.',
  fix: 'Remove delete and deletecollection on events. They expire by themselves.',
  asks: { anywhere: [rule(DELETE, ' events.k8s.io', 'events')] },
});
