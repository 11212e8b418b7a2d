import { CLUSTER_ADMIN, NAMESPACE_ADMIN } from '../../checks/admin.ts';
import { compareSeverity, SEVERITIES, type Severity } from '../../checks/finding.ts';
import type { TrackedFinding } from '../../governance/tracking.ts';
import { describeChange } from '../../queries/describe-changes.ts';
import { describePlace } from '../../queries/finding-record.ts';
import { compareText, memo } from '../../rbac/collections.ts';
import { noCounts } from '../../rbac/diff.ts';
import type { GrantId } from '../../rbac/grants.ts';
import type { Subject } from '../../rbac/subject.ts';
import type { ChangeCounts, ChangeKind, ChangeRow, ChangeSummary } from '../../records/report-access.ts';
import type { ClusterChanges } from '../../timeline/cluster-changes.ts';
import type { LoadedState } from '../../timeline/load-states.ts';

export const COUNTED = ['added', 'removed', 'changed', 'transient', 'kept'] as const;

interface Group extends Omit<ChangeRow, 'place' | 'byOtherRole'> {
  clusters: Set<string>;
  namespaces: Set<string | null>;
  /** The worst full control that its holder had over one of its grants. */
  standIn: Severity | null;
}

/** When a finding was open: at the span's start, at its end, or at some time in between. */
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

/** Marks the changes behind a finding with its severity. */
function tallyRisk(tally: ChangeTally, cluster: string, finding: TrackedFinding, stage: Stage): void {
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
  if (!scopes || !isFullControl) return;
  const reached = check === CLUSTER_ADMIN.id ? [...scopes.values()].flat() : (scopes.get(namespace) ?? []);
  for (const { group, heldAt } of reached) {
    if (heldAt.length === 0 || heldAt.includes(stage)) group.standIn = worseOf(group.standIn, severity);
  }
}

/** The cluster's changes must have been tallied. */
export function tallyRisks(tally: ChangeTally, cluster: string, state: LoadedState, stage: Stage): void {
  for (const finding of state.findings) if (!finding.closed) tallyRisk(tally, cluster, finding, stage);
  if (state.cluster.snapshot.judgement.skipped.every(({ why }) => why !== 'failed')) return;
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
