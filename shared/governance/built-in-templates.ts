import { DELETE, READ, rule, WRITE } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { SubjectKind } from '../rbac/subject.ts';

/** A role that the organisation has agreed on, and for whom and where. */
export interface Template {
  name: string;
  description: string;
  rules: Rule[];
  kinds: SubjectKind[];
  /** Patterns of the subjects for whom it is standard. */
  holders: string[];
  /** `cluster-wide`, or patterns of namespaces. A lone `*` leaves out the system namespaces. */
  scopes: string[];
  environments: string[];
}

const MANAGE = [...READ, ...WRITE, ...DELETE];
const WORKLOADS = 'daemonsets deployments replicasets statefulsets';
const RBAC = 'clusterrolebindings clusterroles rolebindings roles';

const OBSERVE: Rule[] = [
  rule(READ, '', 'configmaps endpoints events limitranges namespaces persistentvolumeclaims pods pods/log pods/status'),
  rule(READ, '', 'replicationcontrollers resourcequotas serviceaccounts services'),
  rule(READ, 'apps', `controllerrevisions ${WORKLOADS}`),
  rule(READ, 'autoscaling', 'horizontalpodautoscalers'),
  rule(READ, 'batch', 'cronjobs jobs'),
  rule(READ, 'discovery.k8s.io', 'endpointslices'),
  rule(READ, 'events.k8s.io', 'events'),
  rule(READ, 'metrics.k8s.io', 'pods'),
  rule(READ, 'networking.k8s.io', 'ingresses networkpolicies'),
  rule(READ, 'policy', 'poddisruptionbudgets'),
];

const OBSERVE_CLUSTER: Rule[] = [
  rule(READ, '', 'nodes persistentvolumes'),
  rule(READ, 'apiextensions.k8s.io', 'customresourcedefinitions'),
  rule(READ, 'metrics.k8s.io', 'nodes'),
  rule(READ, 'networking.k8s.io', 'ingressclasses'),
  rule(READ, 'storage.k8s.io', 'storageclasses volumeattachments'),
];

const RELEASE: Rule[] = [
  rule(MANAGE, '', 'configmaps services'),
  rule(MANAGE, 'apps', 'deployments deployments/scale statefulsets statefulsets/scale'),
  rule(MANAGE, 'autoscaling', 'horizontalpodautoscalers'),
  rule(MANAGE, 'batch', 'cronjobs jobs'),
  rule(MANAGE, 'networking.k8s.io', 'ingresses'),
  rule(MANAGE, 'policy', 'poddisruptionbudgets'),
];

const HOUSEKEEPING: Rule[] = [rule(MANAGE, 'coordination.k8s.io', 'leases'), rule(WRITE, ' events.k8s.io', 'events')];

/** They start with no holders, so nothing is standard until the config says for whom it is. */
export const BUILT_IN_TEMPLATES: Template[] = [
  {
    name: 'read-only-observer',
    description: 'Looks at applications and their logs. Reads no secret and changes nothing.',
    rules: OBSERVE,
    kinds: ['group', 'user', 'iam', 'serviceaccount'],
    scopes: ['cluster-wide', '*'],
  },
  {
    name: 'application-releaser',
    description: "Deploys, scales and restarts a team's own applications. No secrets, shell or access changes.",
    rules: [...OBSERVE, ...RELEASE, rule(['delete'], '', 'pods')],
    kinds: ['group', 'iam'],
    scopes: ['*'],
  },
  {
    name: 'platform-operator',
    description: 'Drains nodes and looks after namespaces, quotas and network policies. Starts no workload.',
    rules: [
      ...OBSERVE,
      ...OBSERVE_CLUSTER,
      rule(['patch', 'update'], '', 'nodes'),
      rule(['create'], '', 'pods/eviction'),
      rule(['delete'], '', 'pods'),
      rule(WRITE, '', 'namespaces'),
      rule(MANAGE, '', 'limitranges resourcequotas'),
      rule(MANAGE, 'networking.k8s.io', 'networkpolicies'),
    ],
    kinds: ['group', 'iam'],
    scopes: ['cluster-wide'],
  },
  {
    name: 'security-auditor',
    description: 'Reads access rules, admission policies and their reports. Reads no secret and changes nothing.',
    rules: [
      ...OBSERVE,
      ...OBSERVE_CLUSTER,
      rule(READ, 'rbac.authorization.k8s.io', RBAC),
      rule(READ, 'admissionregistration.k8s.io', 'mutatingwebhookconfigurations validatingwebhookconfigurations'),
      rule(READ, 'admissionregistration.k8s.io', 'validatingadmissionpolicies validatingadmissionpolicybindings'),
      rule(READ, 'kyverno.io', 'clusterpolicies policies policyexceptions'),
      rule(READ, 'wgpolicyk8s.io', 'clusterpolicyreports policyreports'),
    ],
    kinds: ['group', 'user', 'iam'],
    scopes: ['cluster-wide'],
  },
  {
    name: 'automation',
    description: 'A pipeline or controller that deploys into one namespace. No secrets, shell or access changes.',
    rules: [...OBSERVE, ...RELEASE, ...HOUSEKEEPING],
    kinds: ['serviceaccount', 'iam'],
    scopes: ['*'],
  },
].map((template) => ({ ...template, holders: [], environments: ['*'] }) as Template);

const DEPLOY: Rule[] = [
  ...OBSERVE,
  ...RELEASE,
  ...HOUSEKEEPING,
  rule(MANAGE, '', 'persistentvolumeclaims secrets serviceaccounts'),
  rule(MANAGE, 'apps', WORKLOADS),
];

/** The most that an account declared with each purpose may hold. Staying under it approves nothing. */
export const PURPOSE_CEILINGS = {
  build: [
    ...OBSERVE,
    ...HOUSEKEEPING,
    rule(MANAGE, '', 'persistentvolumeclaims pods pods/exec'),
    rule(MANAGE, 'batch', 'jobs'),
  ],
  deploy: DEPLOY,
  gitops: [
    ...DEPLOY,
    rule(READ, '*', '*'),
    rule(MANAGE, '', 'limitranges namespaces resourcequotas'),
    rule(MANAGE, 'networking.k8s.io', 'networkpolicies'),
    rule(MANAGE, 'rbac.authorization.k8s.io', 'rolebindings roles'),
    rule(
      ['*'],
      `argoproj.io ${'helm image kustomize notification source'.replace(/\S+/g, '$&.toolkit.fluxcd.io')}`,
      '*',
    ),
  ],
  monitoring: [
    ...OBSERVE,
    ...OBSERVE_CLUSTER,
    ...HOUSEKEEPING,
    rule(['get'], '', 'nodes/metrics nodes/stats'),
    rule(READ, 'monitoring.coreos.com', '*'),
    rule(['create'], 'authentication.k8s.io', 'tokenreviews'),
    rule(['create'], 'authorization.k8s.io', 'subjectaccessreviews'),
    { verbs: ['get'], nonResourceURLs: ['/metrics', '/metrics/*'] },
  ],
  backup: [
    ...HOUSEKEEPING,
    rule(READ, '*', '*'),
    rule(['*'], 'snapshot.storage.k8s.io velero.io', '*'),
    rule(MANAGE, '', 'persistentvolumeclaims'),
  ],
} satisfies Record<string, Rule[]>;

export type Purpose = keyof typeof PURPOSE_CEILINGS;
