import pMap from 'p-map';
import { addTo, compareText, remembered, sortedSet } from '../rbac/collections.ts';
import { compareGrants, type GrantChange, toChange } from '../rbac/diff.ts';
import { type GrantId, grantKey } from '../rbac/grants.ts';
import { type Subject, subjectKind } from '../rbac/subject.ts';
import { type ClusterRecord, loadAccess } from '../records/fleet.ts';
import type { Interval } from '../timeline/intervals.ts';
import { linksFrom } from '../timeline/links.ts';
import { peopleHistory } from '../timeline/people.ts';
import { snapshotSteps } from '../timeline/steps.ts';
import { BEGINNING, distinctName, openTimeline, type Timeline, type TimelineSnapshot } from '../timeline/timeline.ts';
import type { View } from '../timeline/view.ts';

export interface GrantEvent extends Omit<GrantChange, 'change'> {
  cluster: string;
  /** `baseline`: the cluster's first snapshot had it. `retired`: it was still held when the cluster was retired. */
  change: 'baseline' | 'added' | 'changed' | 'removed' | 'retired';
  /** It happened after `previousAt`, and by `seenAt`. */
  seenAt: string;
  previousAt: string | null;
  run: number | null;
}

interface SubjectHistory {
  /** Of the grants to the subject itself, and to a person under any of their names. */
  events: GrantEvent[];
  /** Of the grants to its groups, for as long as it was a member. */
  throughGroups: GrantEvent[];
  /** The groups that it is in at the end. */
  groups: Subject[];
}

function isHeldAfter(event: GrantEvent | undefined): event is GrantEvent {
  return event !== undefined && event.change !== 'removed' && event.change !== 'retired';
}

/** An event that no snapshot shows: the holder joined or left a group, or the cluster was retired. */
function impliedEvent(grant: GrantEvent, change: GrantEvent['change'], seenAt: string): GrantEvent {
  const { cluster, subject, role, namespace, via } = grant;
  return { cluster, change, seenAt, previousAt: null, run: null, subject, role, namespace, via };
}

async function grantEvents(
  timeline: Timeline,
  cluster: ClusterRecord,
  wanted: (grant: GrantId) => boolean,
): Promise<GrantEvent[][]> {
  const [first] = timeline.snapshots.get(cluster.id) ?? [];
  if (!first) return [];
  const byGrant = new Map<string, GrantEvent[]>();
  function add({ change, ...grant }: GrantChange, seen: TimelineSnapshot, previousAt: string | null): void {
    const when = { seenAt: seen.takenAt, previousAt, run: seen.run };
    const kind = change === 'kept' ? 'baseline' : change;
    addTo(byGrant, grantKey(grant), { cluster: cluster.name, change: kind, ...when, ...grant });
  }
  const baseline = await loadAccess(timeline.view.ledger, first.manifest);
  for (const grant of baseline.grants.filter(wanted)) add(toChange('kept', grant), first, null);
  for await (const { before, after, grants } of snapshotSteps(timeline, cluster))
    for (const change of grants.filter(wanted)) add(change, after, before.takenAt);
  return [...byGrant.values()].map((events) => {
    const last = events.at(-1);
    return cluster.retired && isHeldAfter(last)
      ? [...events, impliedEvent(last, 'retired', cluster.retired.at)]
      : events;
  });
}

/** One grant's events, as they were for someone who held it only during an interval. */
function during(events: GrantEvent[], { from, until }: Interval): GrantEvent[] {
  const first = events.findLast(({ seenAt }) => seenAt <= from);
  const cameThen = first?.seenAt === from && first.change !== 'changed';
  const opening = isHeldAfter(first) ? [cameThen ? first : impliedEvent(first, 'added', from)] : [];
  const seen = [...opening, ...events.filter(({ seenAt }) => seenAt > from && (until === null || seenAt < until))];
  const last = seen.at(-1);
  return until !== null && isHeldAfter(last) ? [...seen, impliedEvent(last, 'removed', until)] : seen;
}

/** When each grant that a subject held appeared, changed and went, in the view's clusters and up to its time. */
export async function subjectHistory(view: View, subject: Subject): Promise<SubjectHistory> {
  const timeline = await openTimeline(view, BEGINNING);
  const { peopleCalled, rosterMembers, clusterMembers } = await peopleHistory(timeline);
  const fromRoster = linksFrom(subject, peopleCalled, rosterMembers).memberships;
  const byCluster = await pMap(
    timeline.clusters,
    async (cluster) => {
      const { to, memberships } = linksFrom(subject, peopleCalled, [...fromRoster, ...(await clusterMembers(cluster))]);
      const intervals = remembered((bound: Subject) => to(bound, distinctName(timeline, cluster)));
      const grants = await grantEvents(timeline, cluster, (grant) => intervals(grant.subject).length > 0);
      const events = grants.flatMap((own) =>
        intervals(own[0]?.subject ?? subject).flatMap((interval) => during(own, interval)),
      );
      return { events: events.sort((a, b) => (a.run ?? 0) - (b.run ?? 0) || compareGrants(a, b)), memberships };
    },
    { concurrency: 2 },
  );
  const all = byCluster.flatMap(({ events }) => events).sort((a, b) => compareText(a.seenAt, b.seenAt));
  const isThroughGroup = (event: GrantEvent): boolean =>
    event.subject !== subject && subjectKind(event.subject) === 'group';
  const memberships = byCluster.flatMap((each) => each.memberships);
  const groups = sortedSet(memberships.flatMap(({ group, until }) => (until ? [] : group)));
  return { events: all.filter((event) => !isThroughGroup(event)), throughGroups: all.filter(isThroughGroup), groups };
}
