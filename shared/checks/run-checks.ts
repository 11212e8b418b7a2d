import { errorMessage } from '../input/errors.ts';
import { CLUSTER_ADMIN, isFullControl, NAMESPACE_ADMIN } from './admin.ts';
import { CLUSTER_CHECKS } from './catalogue.ts';
import type { Check } from './check.ts';
import type { IndexedCluster } from './cluster.ts';
import { toFinding } from './evidence.ts';
import type { Finding } from './finding.ts';
import { runCheck } from './permission.ts';
import { PERMISSION_CHECKS } from './risks.ts';

/** A check that did not run. That is a gap in coverage, never a pass. */
export interface SkippedCheck {
  check: string;
  /** `failed`: it threw. `no-input`: a part that it needs was not collected. */
  why: 'failed' | 'no-input';
  reason: string;
}

export interface CheckResults {
  findings: Finding[];
  skipped: SkippedCheck[];
}

const PERMISSION_IDS = new Set(PERMISSION_CHECKS.map((check) => check.id));

export function isPermissionCheck(id: string): boolean {
  return PERMISSION_IDS.has(id);
}

/** Returns a test of whether a permission finding adds nothing, because its subject has full control there. */
export function supersededByFullControl(findings: Finding[]): (finding: Finding) => boolean {
  const admins = Map.groupBy(findings.filter(isFullControl), ({ subject }) => subject);
  const supersedes = (admin: Finding, { check, namespace }: Finding): boolean =>
    (admin.check === CLUSTER_ADMIN.id && !admin.accepted) ||
    (check !== NAMESPACE_ADMIN.id && admin.namespace === namespace);
  return (finding) =>
    finding.check !== CLUSTER_ADMIN.id &&
    isPermissionCheck(finding.check) &&
    (admins.get(finding.subject)?.some((admin) => supersedes(admin, finding)) ?? false);
}

export function evaluateChecks(cluster: IndexedCluster, checks: Check[] = CLUSTER_CHECKS): CheckResults {
  const skipped: SkippedCheck[] = [];
  const findings = checks.flatMap((check) => {
    const lacking = check.needs?.find((part) => !cluster.snapshot[part]);
    if (lacking) {
      skipped.push({ check: check.id, why: 'no-input', reason: `${lacking} not collected` });
      return [];
    }
    try {
      return runCheck(cluster, check).map((hit) => toFinding(cluster, check, hit));
    } catch (error) {
      skipped.push({ check: check.id, why: 'failed', reason: errorMessage(error) });
      return [];
    }
  });
  const isSuperseded = supersededByFullControl(findings);
  return { findings: findings.filter((finding) => !isSuperseded(finding)), skipped };
}
