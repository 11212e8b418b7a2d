import { compareSeverity, type Severity } from '../../checks/finding.ts';
import { GUARDRAIL_WEAKENED } from '../../checks/guardrail-weakened.ts';
import { isPermissionCheck } from '../../checks/run-checks.ts';
import { caseKey } from '../../governance/cases.ts';
import type { CheckPolicy } from '../../governance/policy.ts';
import { isOpen, type TriagedFinding } from '../../governance/triage.ts';
import { resolveIdentities } from '../../identity/identities.ts';
import { compareText, memo } from '../../rbac/collections.ts';
import { type Subject, type SubjectKind, subjectKind, subjectName } from '../../rbac/subject.ts';
import type { Coverage } from '../../timeline/coverage.ts';

/** The most that a subject may do in one cluster, strongest first. `other` is any lesser grant. */
export const LEVELS = ['full', 'critical', 'high', 'other'] as const;
export type Level = (typeof LEVELS)[number];

export interface HolderRow {
  subject: Subject;
  kind: SubjectKind;
  level: Level;
  /** The clusters in which it has each level. */
  clusters: Record<Level, string[]>;
  grants: number;
  /** Its open checks, worst first. */
  open: string[];
  severity: Severity | null;
  excepted: boolean;
  /** For a group, its members by the roster. */
  members?: string[];
  /** For a user or an IAM identity, where there is a roster. */
  roster?: 'listed' | 'left' | 'unlisted';
}

export interface HolderSummary {
  /** Every subject that holds a grant, strongest first. */
  subjects: HolderRow[];
  /** Each template, with the cases that are standard because they fit it. */
  templates: { name: string; description: string; holders: string[]; cases: number }[];
}

interface Holder {
  levels: Map<string, Level>;
  grants: number;
  open: Map<string, Severity>;
  excepted: boolean;
}

export interface HolderTally {
  holders: Map<Subject, Holder>;
  standard: Map<string, Set<string>>;
}

export function newHolderTally(): HolderTally {
  return { holders: new Map(), standard: new Map() };
}

function holding({ holders }: HolderTally, subject: Subject, cluster: string, level: Level): Holder {
  const holder = memo(holders, subject, () => ({ levels: new Map(), grants: 0, open: new Map(), excepted: false }));
  if (LEVELS.indexOf(level) <= LEVELS.indexOf(holder.levels.get(cluster) ?? 'other')) holder.levels.set(cluster, level);
  return holder;
}

export function tallyGrant(tally: HolderTally, cluster: string, subject: Subject): void {
  holding(tally, subject, cluster, 'other').grants++;
}

function levelOf({ finding: { check, severity } }: TriagedFinding): Level {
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
    LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level) ||
    b.clusters[b.level].length - a.clusters[a.level].length ||
    b.open.length - a.open.length ||
    compareText(a.subject, b.subject)
  );
}

export function summariseHolders(
  { holders, standard }: HolderTally,
  { roster, templates }: CheckPolicy,
): HolderSummary {
  const { members, findPerson } = resolveIdentities(roster);
  const subjects = [...holders].map(([subject, { levels, grants, open, excepted }]): HolderRow => {
    const clusters: HolderRow['clusters'] = { full: [], critical: [], high: [], other: [] };
    for (const [cluster, level] of levels) clusters[level].push(cluster);
    const checks = [...open].sort((a, b) => compareSeverity(a[1], b[1]));
    const kind = subjectKind(subject);
    const person = findPerson(subjectName(subject));
    const standing = person?.left ? 'left' : person ? 'listed' : 'unlisted';
    return {
      subject,
      kind,
      level: LEVELS.find((level) => clusters[level].length > 0) ?? 'other',
      clusters,
      grants,
      open: checks.map(([check]) => check),
      severity: checks[0]?.[1] ?? null,
      excepted,
      members: members.get(subject)?.map(subjectName),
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

/** A subject's level in each expected cluster. Null is a cluster of which nothing is known. */
export function levelsAcross({ clusters }: HolderRow, coverage: Coverage[]): (Level | 'none' | null)[] {
  const levels = new Map(LEVELS.flatMap((level) => clusters[level].map((cluster) => [cluster, level] as const)));
  return coverage.map(({ cluster, takenAt }) => (takenAt ? (levels.get(cluster) ?? 'none') : null));
}
