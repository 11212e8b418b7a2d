import pMap from 'p-map';
import type { Entry } from '../ledger/format.ts';
import { compareText } from '../rbac/collections.ts';
import { type Counts, type GrantChange, noCounts, toChange } from '../rbac/diff.ts';
import { grantKey, grantsHeldBy } from '../rbac/grants.ts';
import type { Subject } from '../rbac/subject.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import type { RunCluster, RunEvent } from '../records/run-record.ts';
import { type Recorded, runsBehind, snapshotsUpTo } from '../timeline/snapshots.ts';
import { changesBetween, loadAccess } from '../timeline/step.ts';
import type { View } from '../timeline/view.ts';

export const BEGINNING = new Date(0).toISOString();

export interface RunSummary extends Pick<RunEvent, 'trigger' | 'reason' | 'by'> {
  run: number;
  recordedAt: string;
  hash: string;
  tool: string;
  /** How many of its clusters were read, and the sum of their counts. */
  read: number;
  counts: Counts;
  clusters: RunCluster[];
}

function summaryOf({ seq, recordedAt, hash, tool, event }: Entry<RunEvent>, clusters: RunCluster[]): RunSummary {
  const taken = clusters.flatMap((each) => ('reason' in each ? [] : each));
  const counts = noCounts();
  for (const change of Object.keys(counts) as (keyof Counts)[]) {
    counts[change] = taken.reduce((sum, each) => sum + each.counts[change], 0);
  }
  const { trigger, reason, by } = event;
  return { run: seq, recordedAt, trigger, reason, by, hash, tool, read: taken.length, counts, clusters };
}

/**
 * The runs that tried any of the view's clusters from an instant on, oldest first. Of those recorded after the view's
 * time, it gives only the imports of snapshots that were taken by then.
 */
export async function* runsIn(view: View, since: string): AsyncGenerator<RunSummary> {
  const chosen = new Map([...view.expected, ...view.retired].map(({ id, snapshot }) => [id, snapshot?.run]));
  const until = view.time.toISOString();
  for await (const entry of runsBehind(view, since)) {
    const inTime = (each: RunCluster): boolean =>
      entry.seq <= view.seq ||
      entry.seq === chosen.get(each.id) ||
      ('takenAt' in each && each.takenAt >= since && each.takenAt <= until);
    const clusters = entry.event.clusters.filter((each) => chosen.has(each.id) && inTime(each));
    if (clusters.length > 0) yield summaryOf(entry, clusters);
  }
}

export interface GrantEvent extends Omit<GrantChange, 'change'> {
  cluster: string;
  /** `baseline`: the cluster's first snapshot had it. `retired`: it was still held when the cluster was retired. */
  change: 'baseline' | 'added' | 'changed' | 'removed' | 'retired';
  /** It happened after `previousAt`, and by `seenAt`. */
  seenAt: string;
  previousAt: string | null;
  run: number | null;
}

async function eventsIn(view: View, cluster: ClusterRecord, snapshots: Recorded[], of: Subject): Promise<GrantEvent[]> {
  const steps = await pMap(
    snapshots,
    async (after, index) => {
      const before = snapshots[index - 1];
      const own = before
        ? (await changesBetween(view.ledger, before, after)).filter(({ subject }) => subject === of)
        : grantsHeldBy(await loadAccess(view.ledger, after.manifest), of).map((grant) => toChange('kept', grant));
      const when = { seenAt: after.takenAt, previousAt: before?.takenAt ?? null, run: after.run };
      return own.map(({ change, ...grant }): GrantEvent => {
        return { cluster: cluster.name, change: change === 'kept' ? 'baseline' : change, ...when, ...grant };
      });
    },
    { concurrency: 8 },
  );
  const events = steps.flat();
  if (!cluster.retired) return events;
  const end = { change: 'retired', seenAt: cluster.retired.at, previousAt: null, run: null } as const;
  const held = [...new Map(events.map((event) => [grantKey(event), event])).values()]
    .filter(({ change }) => change !== 'removed')
    .map(({ subject, role, namespace, via }) => ({ cluster: cluster.name, ...end, subject, role, namespace, via }));
  return [...events, ...held];
}

/** When each grant of a subject appeared, changed and went, in the view's clusters and up to its time. */
export async function historyOf(view: View, subject: Subject): Promise<GrantEvent[]> {
  const snapshots = await snapshotsUpTo(view, BEGINNING);
  const events = await pMap(
    [...view.expected, ...view.retired],
    (cluster) => eventsIn(view, cluster, snapshots.get(cluster.id) ?? [], subject),
    { concurrency: 2 },
  );
  return events.flat().sort((a, b) => compareText(a.seenAt, b.seenAt));
}
