import { CLUSTER_ADMIN, NAMESPACE_ADMIN } from '../../checks/admin.ts';
import { compareSeverity, SEVERITIES, type Severity } from '../../checks/finding.ts';
import type { TrackedFinding } from '../../governance/tracking.ts';
import { type ClusterChanges, describeChange } from '../../queries/describe-changes.ts';
import { describePlace } from '../../queries/finding-record.ts';
import { compareText, memo } from '../../rbac/collections.ts';
import { type Counts, noCounts } from '../../rbac/diff.ts';
import type { GrantId } from '../../rbac/grants.ts';
import type { Subject } from '../../rbac/subject.ts';

export type ChangeCounts = Counts & { transient: number };
export type ChangeKind = Exclude<keyof ChangeCounts, 'kept'>;

export const COUNTED = ['added', 'removed', 'changed', 'transient', 'kept'] as const;

/** One change to one subject and role, in however many places it was made. */
export interface ChangeRow {
  change: ChangeKind;
  subject: Subject;
  role: string;
  detail: string;
  /** The worst finding that rests, or rested, on these grants. */
  risk: Severity | null;
  /** The risk is that of full control by another role, which hides what this one allows from the checks. */
  byOtherRole?: true;
  /** No finding was read that would have shown a risk of theirs, so that having none proves nothing. */
  unjudged?: true;
  place: string;
  grants: number;
  /** For a transient grant: the first snapshot that had it, and the first by which it had gone everywhere. */
  seen?: { first: string; goneBy: string | null };
}

export interface ChangeSummary {
  /** Null, here and for a cluster, when no snapshot was taken: that is not the same as no change. */
  counts: ChangeCounts | null;
  clusters: (Pick<ClusterChanges, 'cluster' | 'status' | 'from' | 'to' | 'retired'> & {
    counts: ChangeCounts | null;
  })[];
  /** Grants with any change. One that is added, removed or changed may have had transient access too. */
  touched: number;
  rows: ChangeRow[];
  /** People who joined or left a bound OpenShift Group, which changes who has access and no grant. */
  members: (ClusterChanges['members'][number] & { cluster: string })[];
}

interface Group extends Omit<ChangeRow, 'place' | 'byOtherRole'> {
  clusters: Set<string>;
  namespaces: Set<string | null>;
  /** The worst full control that its holder had over one of its grants. */
  standIn: Severity | null;
}

/** When a finding was open: at the span's start, at its end, or for a time that ended in between. */
export type Stage = 'start' | 'end' | 'between';

/** One changed grant. */
interface Filed {
  group: Group;
  /** The ends of the span at which it was held. With none, no opening or closing findings speak for it. */
  heldAt: Stage[];
}

export interface ChangeTally extends Pick<ChangeSummary, 'clusters' | 'members' | 'touched'> {
  groups: Map<string, Group>;
  /** By cluster, subject and scope. */
  filed: Map<string, Map<Subject, Map<string | null, Filed[]>>>;
}

export function newChangeTally(): ChangeTally {
  return { clusters: [], members: [], touched: 0, groups: new Map(), filed: new Map() };
}

export function tallyChanges(tally: ChangeTally, changes: ClusterChanges): void {
  const { cluster, status, from, to, firstRead, retired, grants, transient = [] } = changes;
  const counts = { ...changes.counts, ...(retired && { kept: 0 }), transient: transient.length };
  tally.clusters.push({ cluster, status, from, to, retired, counts: to ? counts : null });
  for (const member of changes.members) tally.members.push({ cluster, ...member });
  const bySubject = memo(tally.filed, cluster, () => new Map());
  const opening: Stage[] = firstRead ? [] : ['start'];
  const ends: Record<ChangeKind, Stage[]> = {
    added: ['end'],
    removed: opening,
    changed: [...opening, 'end'],
    transient: [],
  };
  function add(change: ChangeKind, { subject, role, namespace }: GrantId, detail: string): Group {
    const group = memo(tally.groups, JSON.stringify([change, subject, role, detail]), (): Group => {
      const places = { clusters: new Set<string>(), namespaces: new Set<string | null>() };
      return { change, subject, role, detail, risk: null, standIn: null, grants: 0, ...places };
    });
    group.grants++;
    group.clusters.add(cluster);
    group.namespaces.add(namespace);
    const scopes = memo(bySubject, subject, () => new Map<string | null, Filed[]>());
    const here = memo(scopes, namespace, (): Filed[] => []);
    if (!here.some((each) => each.group.role === role)) tally.touched++;
    here.push({ group, heldAt: ends[change] });
    return group;
  }
  for (const grant of grants) if (grant.change !== 'kept') add(grant.change, grant, describeChange(grant));
  for (const grant of transient) {
    const group = add('transient', grant, describeChange(grant));
    const { first = grant.firstSeen, goneBy = grant.goneBy } = group.seen ?? {};
    group.seen = {
      first: [first, grant.firstSeen].sort()[0] ?? first,
      goneBy: goneBy && grant.goneBy && ([goneBy, grant.goneBy].sort()[1] ?? goneBy),
    };
  }
}

function worseOf(a: Severity | null, b: Severity | null): Severity | null {
  return a && (!b || compareSeverity(a, b) <= 0) ? a : b;
}

/** Marks the changes behind a finding with its severity. The cluster's changes must have been tallied. */
export function tallyRisk(tally: ChangeTally, cluster: string, finding: TrackedFinding, stage: Stage): void {
  const { check, subject, namespace, severity, via, accepted } = finding;
  const bySubject = tally.filed.get(cluster);
  const isFullControl = check === CLUSTER_ADMIN.id || check === NAMESPACE_ADMIN.id;
  if (!bySubject || (accepted && !isFullControl)) return;
  // A finding about a group's member rests on the group's grant.
  for (const { role, through } of via) {
    for (const holder of through ? [subject, through] : [subject]) {
      for (const { group } of bySubject.get(holder)?.get(namespace) ?? [])
        if (group.role === role) group.risk = worseOf(group.risk, severity);
    }
  }
  const scopes = bySubject.get(subject);
  if (!scopes) return;
  const reached = check === CLUSTER_ADMIN.id ? [...scopes.values()].flat() : (scopes.get(namespace) ?? []);
  for (const { group, heldAt } of reached) {
    const isPassing = heldAt.length === 0;
    // A finding names only the roles that it last rested on, so an earlier one of the same holder may have been as bad.
    if (isPassing) group.unjudged = true;
    if (isFullControl && (isPassing || heldAt.includes(stage))) group.standIn = worseOf(group.standIn, severity);
  }
}

/** For a cluster on which a check failed. */
export function tallyUnjudged(tally: ChangeTally, cluster: string): void {
  for (const group of tally.groups.values()) if (group.clusters.has(cluster)) group.unjudged = true;
}

function riskRank({ risk, unjudged }: ChangeRow): number {
  return risk ? SEVERITIES.indexOf(risk) : SEVERITIES.length + Number(!unjudged);
}

/** A cluster that was not measured outranks all, so that no cap hides it behind quiet ones. */
function unrestOf({ counts }: ChangeSummary['clusters'][number]): number {
  return counts ? counts.added + counts.removed + counts.changed + counts.transient : Number.MAX_SAFE_INTEGER;
}

export function summariseChanges({ clusters, members, groups, touched }: ChangeTally): ChangeSummary {
  const total: ChangeCounts = { ...noCounts(), transient: 0 };
  for (const { counts } of clusters) for (const kind of COUNTED) total[kind] += counts?.[kind] ?? 0;
  const rows = [...groups.values()].map(({ clusters: names, namespaces, unjudged, standIn, ...row }): ChangeRow => {
    const risk = worseOf(row.risk, standIn);
    return {
      ...row,
      risk,
      byOtherRole: risk === row.risk ? undefined : true,
      unjudged: risk ? undefined : unjudged,
      place: describePlace({ clusters: names, namespaces }),
    };
  });
  return {
    counts: clusters.some(({ counts }) => counts) ? total : null,
    clusters: clusters.toSorted((a, b) => unrestOf(b) - unrestOf(a)),
    touched,
    members,
    rows: rows.sort(
      (a, b) =>
        riskRank(a) - riskRank(b) ||
        b.grants - a.grants ||
        compareText(a.subject, b.subject) ||
        compareText(a.role, b.role),
    ),
  };
}
