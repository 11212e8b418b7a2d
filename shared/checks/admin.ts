import { ALL_RESOURCES, covers } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { Check, Hit } from './check.ts';
import type { IndexedCluster } from './cluster.ts';
import { holdingsWithRules, severityInScope } from './permission.ts';

const EVERYTHING = [ALL_RESOURCES];

function fullControl(cluster: IndexedCluster): Hit[] {
  const allowsAll = (rules: Rule[]): boolean =>
    rules.some(({ verbs }) => verbs.includes('*')) && covers(rules, EVERYTHING);
  return holdingsWithRules(cluster, (rules) => (allowsAll(rules) ? EVERYTHING : []));
}

export const CLUSTER_ADMIN: Check = {
  id: 'cluster-admin',
  title: 'Full control of the cluster',
  severity: 'critical',
  cis: '5.1.1',
  consequence: 'Can read, change or destroy anything in the cluster, and give anyone else the same power.',
  fix: 'Replace the binding with a role for the actual job. Keep full control for a break-glass account.',
  run: (cluster) => fullControl(cluster).filter((hit) => hit.namespace === null),
};

export const NAMESPACE_ADMIN: Check = {
  id: 'namespace-admin',
  title: 'Full control of a namespace',
  severity: 'critical',
  cis: '5.1.1',
  consequence:
    "Can do anything in the namespace, including reading its passwords and switching off its pods' safeguards.",
  fix: 'Bind a role that lists the resources needed, not one that allows everything.',
  run: (cluster) =>
    fullControl(cluster)
      .filter((hit) => hit.namespace !== null)
      .map((hit) => ({ ...hit, severity: severityInScope(cluster, hit, 'critical') })),
};

function hasWildcard({ verbs, apiGroups = [], resources = [], nonResourceURLs = [] }: Rule): boolean {
  const onAnyResource = resources.some((resource) => resource.startsWith('*/') && resource !== '*/*');
  return onAnyResource || [verbs, apiGroups, resources, nonResourceURLs].some((values) => values.includes('*'));
}

export const WILDCARD: Check = {
  id: 'wildcard',
  title: 'Wildcard permissions',
  severity: 'low',
  cis: '5.1.3',
  consequence: 'The access grows by itself whenever a new kind of object or action is added to the cluster.',
  fix: 'Replace each * with the verbs, resources and API groups in use.',
  run: (cluster) => holdingsWithRules(cluster, (rules) => rules.filter(hasWildcard)),
};

export function isFullControl({ check }: { check: string }): boolean {
  return check === CLUSTER_ADMIN.id || check === NAMESPACE_ADMIN.id;
}
