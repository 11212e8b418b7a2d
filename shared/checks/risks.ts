import { groupBy, memo } from '../rbac/collections.ts';
import { covers, READ, rule } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { CLUSTER_ADMIN, NAMESPACE_ADMIN, WILDCARD } from './admin.ts';
import type { Check, Hit, Holding } from './check.ts';
import type { Cluster } from './cluster.ts';
import * as control from './control-plane.ts';
import * as credentials from './credentials.ts';
import { compareSeverity, type Severity } from './finding.ts';
import { hitsOf } from './permission.ts';
import * as workloads from './workloads.ts';

/** The checks on what a subject may do, as opposed to who it is. */
export const PERMISSION_CHECKS: Check[] = [
  CLUSTER_ADMIN,
  NAMESPACE_ADMIN,
  ...[credentials, workloads, control]
    .flatMap((family) => Object.values(family))
    .sort((a, b) => compareSeverity(a.severity, b.severity) || (a.id < b.id ? -1 : 1)),
  WILDCARD,
];

const risks = new WeakMap<Cluster, Map<string, Hit[]>>();

/** The worst that a holding's permissions allow. A wildcard alone is no risk. */
export function worstRisk(cluster: Cluster, { subject, namespace }: Holding): Severity | undefined {
  const bySubject = memo(risks, cluster, () => {
    const hits = PERMISSION_CHECKS.filter((check) => check !== WILDCARD).flatMap((check) => hitsOf(cluster, check));
    return groupBy(hits, (hit) => `${hit.subject}/${hit.namespace}`);
  });
  return bySubject
    .get(`${subject}/${namespace}`)
    ?.map((hit) => hit.severity ?? 'critical')
    .sort(compareSeverity)[0];
}

const HARMLESS: Rule[] = [
  rule(READ, '*', '*'),
  { verbs: ['get'], nonResourceURLs: ['*'] },
  rule(['create'], 'authorization.k8s.io', 'selfsubjectaccessreviews selfsubjectrulesreviews'),
  rule(['create'], 'authentication.k8s.io', 'selfsubjectreviews'),
];
const readOnly = new WeakMap<Rule[], boolean>();

export function isReadOnly({ rules }: { rules: Rule[] }): boolean {
  return memo(readOnly, rules, () => covers(HARMLESS, rules));
}
