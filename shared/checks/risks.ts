import type { Grant } from '../rbac/grants.ts';
import { CLUSTER_ADMIN, NAMESPACE_ADMIN, WILDCARD } from './admin.ts';
import type { Check } from './check.ts';
import type { Holding, IndexedCluster } from './cluster.ts';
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

function worstSeverityByGrant(cluster: IndexedCluster): Map<Grant, Severity> {
  const worst = new Map<Grant, Severity>();
  for (const check of PERMISSION_CHECKS.filter((each) => each !== WILDCARD)) {
    for (const { grants, severity = check.severity } of runCheck(cluster, check)) {
      for (const grant of grants)
        if (compareSeverity(severity, worst.get(grant) ?? 'low') <= 0) worst.set(grant, severity);
    }
  }
  return worst;
}

/** The highest severity that the permission checks, other than `wildcard`, give to any grant of a holding. */
export function worstRisk(cluster: IndexedCluster, { grants }: Holding): Severity | undefined {
  const worst = cluster.once(worstSeverityByGrant);
  return SEVERITIES.find((severity) => grants.some((grant) => worst.get(grant) === severity));
}
