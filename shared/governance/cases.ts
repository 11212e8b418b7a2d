import { compareSeverity, type Severity } from '../checks/finding.ts';
import { compareText, memo, minText } from '../rbac/collections.ts';
import type { Subject } from '../rbac/subject.ts';
import type { TrackedFinding } from './tracking.ts';
import { STATUSES, type Status, type TriagedFinding } from './triage.ts';

/** The findings of one subject and role, across clusters and namespaces. This is what people read and count. */
export interface Case {
  subject: Subject;
  role: string;
  /** The most urgent of its findings, which gives the case its status. */
  worst: TriagedFinding;
  status: Status;
  severity: Severity;
  /** Each check, with the worst severity at which it fired. */
  checks: Map<string, Severity>;
  clusters: Set<string>;
  /** Null is cluster-wide. */
  namespaces: Set<string | null>;
  /** Null is unowned. */
  owners: Set<string | null>;
  due: string | null;
  firstSeen: string;
  findings: number;
}

/** A finding that rests on several roles is filed under the first in the alphabet, whatever its bindings are called. */
function caseRole({ via }: TrackedFinding): string {
  return via.reduce((first, { role }) => minText(first, role), via[0]?.role ?? '');
}

export function caseKey({ finding }: Pick<TriagedFinding, 'finding'>): string {
  return `${caseRole(finding)}/${finding.subject}`;
}

export function compareUrgency(a: TriagedFinding, b: TriagedFinding): number {
  return (
    STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) || compareSeverity(a.finding.severity, b.finding.severity)
  );
}

/** Adds a finding to its case in `cases`, an accumulator, so that a fleet's findings need never all be in memory. */
export function addToCases(cases: Map<string, Case>, triaged: TriagedFinding): void {
  const { finding, cluster, status, owner, due } = triaged;
  const { subject, severity, firstSeen } = finding;
  const into = memo(cases, caseKey(triaged), () => ({
    subject,
    role: caseRole(finding),
    worst: triaged,
    status,
    severity,
    checks: new Map<string, Severity>(),
    clusters: new Set<string>(),
    namespaces: new Set<string | null>(),
    owners: new Set<string | null>(),
    due,
    firstSeen,
    findings: 0,
  }));
  if (compareUrgency(triaged, into.worst) < 0) {
    into.worst = triaged;
    into.status = status;
  }
  if (compareSeverity(severity, into.severity) < 0) into.severity = severity;
  if (compareSeverity(severity, into.checks.get(finding.check) ?? 'low') <= 0) into.checks.set(finding.check, severity);
  if (due && (!into.due || due < into.due)) into.due = due;
  if (firstSeen < into.firstSeen) into.firstSeen = firstSeen;
  into.clusters.add(cluster.name);
  into.namespaces.add(finding.namespace);
  into.owners.add(owner);
  into.findings++;
}

/** A case's checks, worst first. */
export function rankedChecks({ checks }: Case): string[] {
  return [...checks].sort((a, b) => compareSeverity(a[1], b[1])).map(([check]) => check);
}

/** Worst last: access for anyone is worse than full control for one holder, which is worse than any single permission. */
const WORST_CHECKS = ['cluster-admin', 'masters-group', 'departed-user', 'anonymous-access'];

function worstCheckRank({ checks }: Case): number {
  return WORST_CHECKS.findLastIndex((check) => checks.has(check));
}

/** Worst first. */
export function rankCases(cases: Iterable<Case>): Case[] {
  return [...cases].sort(
    (a, b) =>
      STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status) ||
      compareSeverity(a.severity, b.severity) ||
      worstCheckRank(b) - worstCheckRank(a) ||
      (a.status === 'fix-now' ? 0 : compareText(a.due, b.due)) ||
      b.findings - a.findings ||
      compareText(a.subject, b.subject) ||
      compareText(a.role, b.role),
  );
}
