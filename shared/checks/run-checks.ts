import { messageOf } from '../input/errors.ts';
import type { Subject } from '../rbac/subject.ts';
import { CLUSTER_ADMIN, NAMESPACE_ADMIN } from './admin.ts';
import { CLUSTER_CHECKS } from './catalogue.ts';
import type { Check } from './check.ts';
import type { Cluster } from './cluster.ts';
import { findingOf } from './evidence.ts';
import type { Finding } from './finding.ts';
import { hitsOf } from './permission.ts';
import { PERMISSION_CHECKS } from './risks.ts';

/** A check that did not run. That is a gap in coverage, never a pass. */
export interface Skipped {
  check: string;
  /** `failed`: it threw. `no-input`: a part that it needs was not collected. */
  why: 'failed' | 'no-input';
  reason: string;
}

export interface Checked {
  findings: Finding[];
  skipped: Skipped[];
}

const PERMISSION_IDS = new Set(PERMISSION_CHECKS.map((check) => check.id));

export function isPermissionCheck(id: string): boolean {
  return PERMISSION_IDS.has(id);
}

/** Returns whether full control, among these findings, stands in for a lesser permission finding. */
export function standIns(findings: Finding[]): (finding: Finding) => boolean {
  const admins = new Set<Subject>();
  const local = new Set<string>();
  for (const { check, subject, namespace, accepted } of findings) {
    if (check === CLUSTER_ADMIN.id && !accepted) admins.add(subject);
    if (check === NAMESPACE_ADMIN.id || check === CLUSTER_ADMIN.id) local.add(`${namespace}/${subject}`);
  }
  return ({ check, subject, namespace }) =>
    check !== CLUSTER_ADMIN.id &&
    isPermissionCheck(check) &&
    (admins.has(subject) || (check !== NAMESPACE_ADMIN.id && local.has(`${namespace}/${subject}`)));
}

export function runChecks(cluster: Cluster, checks: Check[] = CLUSTER_CHECKS): Checked {
  const skipped: Skipped[] = [];
  const findings = checks.flatMap((check) => {
    const lacking = check.needs?.find((part) => !cluster.snapshot[part]);
    if (lacking) {
      skipped.push({ check: check.id, why: 'no-input', reason: `${lacking} not collected` });
      return [];
    }
    try {
      return hitsOf(cluster, check).map((hit) => findingOf(cluster, check, hit));
    } catch (error) {
      skipped.push({ check: check.id, why: 'failed', reason: messageOf(error) });
      return [];
    }
  });
  const hasStandIn = standIns(findings);
  return { findings: findings.filter((finding) => !hasStandIn(finding)), skipped };
}
