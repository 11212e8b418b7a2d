import { compareSeverity, SEVERITIES, type Severity } from '../../checks/finding.ts';
import type { Tracked } from '../../governance/tracking.ts';
import { compareText, memo } from '../../rbac/collections.ts';
import { type Counts, noCounts } from '../../rbac/diff.ts';
import { type GrantId, grantKey } from '../../rbac/grants.ts';
import type { Subject } from '../../rbac/subject.ts';
import { type ClusterChanges, describeChange } from '../records/changes.ts';
import { describePlace } from '../records/finding.ts';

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

type Group = Omit<ChangeRow, 'place'> & { clusters: Set<string>; namespaces: Set<string | null> };

export interface ChangeTally {
  clusters: ChangeSummary['clusters'];
  members: ChangeSummary['members'];
  groups: Map<string, Group>;
  /** Few subjects have a change, so most findings are passed over on this alone. */
  subjects: Set<Subject>;
  /** By cluster, then by grant. */
  groupOf: Map<string, Map<string, Group[]>>;
  /** By cluster, then by subject and scope: the grants that no opening or closing findings speak for. */
  passing: Map<string, Map<string, Group[]>>;
}

export function newChangeTally(): ChangeTally {
  return { clusters: [], members: [], groups: new Map(), subjects: new Set(), groupOf: new Map(), passing: new Map() };
}

function file(index: ChangeTally['groupOf'], cluster: string, grant: GrantId, group: Group): void {
  const groups = memo(index, cluster, () => new Map<string, Group[]>());
  memo(groups, grantKey(grant), () => []).push(group);
}

export function tallyChanges(tally: ChangeTally, changes: ClusterChanges): void {
  const { cluster, status, from, to, firstRead, retired, grants, transient = [] } = changes;
  const counts = { ...changes.counts, ...(retired && { kept: 0 }), transient: transient.length };
  tally.clusters.push({ cluster, status, from, to, retired, counts: to ? counts : null });
  for (const member of changes.members) tally.members.push({ cluster, ...member });
  function add(change: ChangeKind, grant: GrantId, detail: string): Group {
    const { subject, role, namespace } = grant;
    const group = memo(tally.groups, JSON.stringify([change, subject, role, detail]), (): Group => {
      return { change, subject, role, detail, risk: null, grants: 0, clusters: new Set(), namespaces: new Set() };
    });
    tally.subjects.add(subject);
    group.grants++;
    group.clusters.add(cluster);
    group.namespaces.add(namespace);
    file(tally.groupOf, cluster, grant, group);
    if (change === 'transient' || (change === 'removed' && firstRead))
      file(tally.passing, cluster, { subject, role: '', namespace }, group);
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

/** Marks the changes behind a finding with its severity. The cluster's changes must have been tallied. */
export function tallyRisk(tally: ChangeTally, cluster: string, finding: Tracked): void {
  const groups = tally.groupOf.get(cluster);
  if (!groups || finding.accepted || !tally.subjects.has(finding.subject)) return;
  const { subject, namespace, severity } = finding;
  for (const { role } of finding.via) {
    for (const group of groups.get(grantKey({ subject, role, namespace })) ?? [])
      if (compareSeverity(severity, group.risk ?? 'low') <= 0) group.risk = severity;
  }
  // A finding names only the roles that it last rested on, so an earlier one of the same holder may have been as bad.
  for (const group of tally.passing.get(cluster)?.get(grantKey({ subject, role: '', namespace })) ?? [])
    group.unjudged = true;
}

/** For a cluster on which a check failed. */
export function tallyUnjudged(tally: ChangeTally, cluster: string): void {
  for (const groups of tally.groupOf.get(cluster)?.values() ?? []) for (const group of groups) group.unjudged = true;
}

function riskRank({ risk, unjudged }: ChangeRow): number {
  return risk ? SEVERITIES.indexOf(risk) : SEVERITIES.length + Number(!unjudged);
}

/** A cluster that was not measured outranks all, so that no cap hides it behind quiet ones. */
function unrestOf({ counts }: ChangeSummary['clusters'][number]): number {
  return counts ? counts.added + counts.removed + counts.changed + counts.transient : Number.MAX_SAFE_INTEGER;
}

export function summariseChanges({ clusters, members, groups, groupOf }: ChangeTally): ChangeSummary {
  const total: ChangeCounts = { ...noCounts(), transient: 0 };
  for (const { counts } of clusters) for (const kind of COUNTED) total[kind] += counts?.[kind] ?? 0;
  const rows = [...groups.values()].map(({ clusters: names, namespaces, unjudged, ...row }) => ({
    ...row,
    unjudged: row.risk ? undefined : unjudged,
    place: describePlace({ clusters: names, namespaces }),
  }));
  return {
    counts: clusters.some(({ counts }) => counts) ? total : null,
    clusters: clusters.toSorted((a, b) => unrestOf(b) - unrestOf(a)),
    touched: [...groupOf.values()].reduce((sum, { size }) => sum + size, 0),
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
