import { KUBERNETES_DEFAULTS } from '../../shared/rbac/defaults.ts';
import { bindingManifest, roleManifest } from '../../shared/rbac/manifests.ts';
import type { KeptMetadata, Rule } from '../../shared/rbac/snapshot.ts';
import { parseAccount, type Subject } from '../../shared/rbac/subject.ts';

export function clusterRole(name: string, ...rules: Rule[]): object {
  return roleManifest({ name, namespace: null, rules });
}

export function binding(
  subject: Subject,
  role: string,
  namespace: string | null = null,
  marks: KeptMetadata = {},
): object {
  const name = `${subject.replace(/^.*[:/]|@.*$/g, '')}-${role.replace(/^.*:/, '')}`;
  return bindingManifest({ name, namespace, role: `ClusterRole/${role}`, subjects: [subject], ...marks });
}

export function namespace(name: string, podSecurity: string): object {
  return {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels: { 'pod-security.kubernetes.io/enforce': podSecurity } },
  };
}

function account(subject: Subject): object[] {
  const metadata = parseAccount(subject);
  return metadata ? [{ apiVersion: 'v1', kind: 'ServiceAccount', metadata }] : [];
}

/** A service account, a Deployment that runs as it, and a role of the same name that it holds. */
export function application(home: string, name: string, rules: Rule[], scope: string | null = null): object[] {
  const subject: Subject = `serviceaccount:${home}/${name}`;
  const spec = { template: { spec: { serviceAccountName: name } } };
  return [
    ...account(subject),
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name, namespace: home }, spec },
    clusterRole(name, ...rules),
    binding(subject, name, scope),
  ];
}

export function quota(home: string): object {
  const spec = { hard: { 'requests.cpu': '20', 'requests.memory': '64Gi', pods: '80' } };
  return { apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'compute', namespace: home }, spec };
}

export function defaultDeny(home: string): object {
  const spec = { podSelector: {}, policyTypes: ['Ingress', 'Egress'] };
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: 'default-deny', namespace: home },
    spec,
  };
}

export function kyvernoPolicy(name: string, message: string, failureAction: 'Enforce' | 'Audit'): object {
  const rules = [{ name, match: { any: [{ resources: { kinds: ['Pod'] } }] }, validate: { failureAction, message } }];
  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  return { apiVersion: 'kyverno.io/v1', kind: 'ClusterPolicy', metadata: { name }, spec: { rules }, status };
}

export function freshCluster(): object[] {
  const { roles, bindings } = KUBERNETES_DEFAULTS.rbac;
  const accounts = new Set(bindings.flatMap(({ subjects }) => subjects));
  return [
    namespace('kube-system', 'privileged'),
    ...roles.map((role) => roleManifest(role)),
    ...bindings.map(bindingManifest),
    ...[...accounts].flatMap(account),
  ];
}

export function limitRange(home: string): object {
  const spec = { limits: [{ type: 'Container', defaultRequest: { cpu: '100m', memory: '128Mi' } }] };
  return { apiVersion: 'v1', kind: 'LimitRange', metadata: { name: 'defaults', namespace: home }, spec };
}

export function policyReport(
  home: string,
  name: string,
  policy: string,
  result: 'pass' | 'fail',
  message: string,
): object {
  return {
    apiVersion: 'wgpolicyk8s.io/v1alpha2',
    kind: 'PolicyReport',
    metadata: { name, namespace: home },
    scope: { kind: 'Deployment', name, namespace: home },
    results: [{ policy, rule: policy, result, source: 'kyverno', message }],
  };
}
