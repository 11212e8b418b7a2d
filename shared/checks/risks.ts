import { memo } from '../rbac/collections.ts';
import type { Grant } from '../rbac/grants.ts';
import { covers, READ, rule } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { CLUSTER_ADMIN, NAMESPACE_ADMIN, WILDCARD } from './admin.ts';
import type { Check, Holding } from './check.ts';
import type { Cluster } from './cluster.ts';
import * as control from './control-plane.ts';
import * as credentials from './credentials.ts';
import { compareSeverity, SEVERITIES, type Severity } from './finding.ts';
import { runCheck } from './permission.ts';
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

const risks = new WeakMap<Cluster, Map<Grant, Severity>>();

function risksOfGrants(cluster: Cluster): Map<Grant, Severity> {
  const worst = new Map<Grant, Severity>();
  for (const check of PERMISSION_CHECKS.filter((each) => each !== WILDCARD)) {
    for (const { grants, severity = check.severity } of runCheck(cluster, check)) {
      for (const grant of grants)
        if (compareSeverity(severity, worst.get(grant) ?? 'low') <= 0) worst.set(grant, severity);
    }
  }
  return worst;
}

/** The worst that a holding's permissions allow. A wildcard alone is no risk. */
export function worstRisk(cluster: Cluster, { grants }: Holding): Severity | undefined {
  const worst = memo(risks, cluster, () => risksOfGrants(cluster));
  return SEVERITIES.find((severity) => grants.some((grant) => worst.get(grant) === severity));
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
