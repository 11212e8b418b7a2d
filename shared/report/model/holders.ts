import { compareSeverity, type Severity } from '../../checks/finding.ts';
import { GUARDRAIL_WEAKENED } from '../../checks/guardrail-weakened.ts';
import { isPermissionCheck } from '../../checks/run-checks.ts';
import { caseKey } from '../../governance/cases.ts';
import type { CheckPolicy } from '../../governance/policy.ts';
import { isOpen, type TriagedFinding } from '../../governance/triage.ts';
import { type Identities, resolveIdentities } from '../../identity/identities.ts';
import { compareText, memo, sortedSet } from '../../rbac/collections.ts';
import { type Subject, subjectKind, subjectName } from '../../rbac/subject.ts';
import type { Coverage } from '../../records/coverage.ts';
import { ACCESS_LEVELS, type AccessLevel, type HolderRow, type HolderSummary } from '../../records/report-access.ts';

interface Holder {
  /** The subjects as which it is bound. A person may have several. */
  names: Set<Subject>;
  levels: Map<string, AccessLevel>;
  grants: number;
  open: Map<string, Severity>;
  excepted: boolean;
}

export interface HolderTally {
  identities: Identities;
  holders: Map<Subject, Holder>;
  standard: Map<string, Set<string>>;
}

export function newHolderTally({ roster }: CheckPolicy): HolderTally {
  return { identities: resolveIdentities(roster), holders: new Map(), standard: new Map() };
}

function holding({ holders, identities }: HolderTally, subject: Subject, cluster: string, level: AccessLevel): Holder {
  const holder = memo(
    holders,
    identities.canonical(subject),
    (): Holder => ({ names: new Set(), levels: new Map(), grants: 0, open: new Map(), excepted: false }),
  );
  holder.names.add(subject);
  if (ACCESS_LEVELS.indexOf(level) <= ACCESS_LEVELS.indexOf(holder.levels.get(cluster) ?? 'other'))
    holder.levels.set(cluster, level);
  return holder;
}

export function tallyGrant(tally: HolderTally, cluster: string, subject: Subject): void {
  holding(tally, subject, cluster, 'other').grants++;
}

function levelOf({ finding: { check, severity } }: TriagedFinding): AccessLevel {
  if (check === 'cluster-admin' || check === 'masters-group') return 'full';
  const isPower = isPermissionCheck(check) || check === 'unknown-policy';
  return isPower && (severity === 'critical' || severity === 'high') ? severity : 'other';
}

/** An excepted or standard power is still a power. Only Kubernetes' own defaults are left out. */
export function tallyHolder(tally: HolderTally, judged: TriagedFinding): void {
  const { finding, cluster, status } = judged;
  // A weakened guardrail's subject is made up, and holds nothing.
  if (finding.closed || status === 'stock' || finding.check === GUARDRAIL_WEAKENED.id) return;
  const holder = holding(tally, finding.subject, cluster.name, levelOf(judged));
  holder.excepted ||= status === 'excepted';
  if (finding.template) memo(tally.standard, finding.template, () => new Set()).add(caseKey(judged));
  if (isOpen(judged) && compareSeverity(finding.severity, holder.open.get(finding.check) ?? 'low') <= 0)
    holder.open.set(finding.check, finding.severity);
}

export function isPrivileged({ level }: HolderRow): boolean {
  return level === 'full' || level === 'critical';
}

function compareHolders(a: HolderRow, b: HolderRow): number {
  return (
    ACCESS_LEVELS.indexOf(a.level) - ACCESS_LEVELS.indexOf(b.level) ||
    b.clusters[b.level].length - a.clusters[a.level].length ||
    b.open.length - a.open.length ||
    compareText(a.subject, b.subject)
  );
}

export function summariseHolders(
  { holders, standard, identities }: HolderTally,
  { roster, templates }: CheckPolicy,
): HolderSummary {
  const subjects = [...holders].map(([subject, { names, levels, grants, open, excepted }]): HolderRow => {
    const clusters: HolderRow['clusters'] = { full: [], critical: [], high: [], other: [] };
    for (const [cluster, level] of levels) clusters[level].push(cluster);
    const checks = [...open].sort((a, b) => compareSeverity(a[1], b[1]));
    const kind = subjectKind(subject);
    const person = identities.personBehind(subject);
    const otherNames = names.size > 1 || !names.has(subject) ? sortedSet(names) : undefined;
    const standing = person?.left ? 'left' : person ? 'listed' : 'unlisted';
    return {
      subject,
      kind,
      level: ACCESS_LEVELS.find((level) => clusters[level].length > 0) ?? 'other',
      clusters,
      grants,
      open: checks.map(([check]) => check),
      severity: checks[0]?.[1] ?? null,
      excepted,
      members: otherNames ?? identities.members.get(subject)?.map(subjectName),
      roster: roster && (kind === 'user' || kind === 'iam') ? standing : undefined,
    };
  });
  return {
    subjects: subjects.sort(compareHolders),
    templates: templates.map(({ name, description, holders: allowed }) => {
      return { name, description, holders: allowed, cases: standard.get(name)?.size ?? 0 };
    }),
  };
}

/** The most that a subject may do in one cluster. */
export function levelIn({ clusters }: HolderRow, { cluster, takenAt }: Coverage): AccessLevel | 'none' | 'not known' {
  if (!takenAt) return 'not known';
  return ACCESS_LEVELS.find((level) => clusters[level].includes(cluster)) ?? 'none';
}
