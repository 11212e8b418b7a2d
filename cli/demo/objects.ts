import { KUBERNETES_DEFAULTS } from '../../shared/rbac/defaults.ts';
import { bindingManifest, roleManifest } from '../../shared/rbac/manifests.ts';
import type { KeptMetadata, Rule } from '../../shared/rbac/snapshot.ts';
import { parseAccount, type Subject } from '../../shared/rbac/subject.ts';

export function clusterRole(name: string, ...rules: Rule[]): object {
  return roleManifest({ name, namespace: null, rules });
}

export function binding(subject: Subject, role: string, scope: string | null = null, marks?: KeptMetadata): object {
  const name = `${subject.replace(/^.*[:/]|@.*$/g, '')}-${role.replace(/^.*:/, '')}`;
  return bindingManifest({ name, namespace: scope, role: `ClusterRole/${role}`, subjects: [subject], ...marks });
}

export function namespace(name: string, podSecurity: string): object {
  const labels = { 'pod-security.kubernetes.io/enforce': podSecurity };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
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
  const metadata = { name: 'default-deny', namespace: home };
  return { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata, spec };
}

const POLICY = 'signed-images';
const UNSIGNED = 'Images must be signed by the release pipeline.';

export function signedImagesPolicy(failureAction: 'Enforce' | 'Audit'): object {
  const match = { any: [{ resources: { kinds: ['Pod'] } }] };
  const rules = [{ name: POLICY, match, validate: { failureAction, message: UNSIGNED } }];
  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  return { apiVersion: 'kyverno.io/v1', kind: 'ClusterPolicy', metadata: { name: POLICY }, spec: { rules }, status };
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

export function policyReport(home: string, name: string, result: 'pass' | 'fail'): object {
  return {
    apiVersion: 'wgpolicyk8s.io/v1alpha2',
    kind: 'PolicyReport',
    metadata: { name, namespace: home },
    scope: { kind: 'Deployment', name, namespace: home },
    results: [{ policy: POLICY, rule: POLICY, result, source: 'kyverno', message: UNSIGNED }],
  };
}
