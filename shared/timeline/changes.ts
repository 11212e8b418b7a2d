import { pMapIterable } from 'p-map';
import { type GuardrailChange, guardrailKey } from '../guardrails/diff.ts';
import type { ExpiryChange } from '../guardrails/expiry-diff.ts';
import { type Entry, isEntryOf } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Counts, compareGrants, type GrantChange, noCounts, toChange } from '../rbac/diff.ts';
import { grantKey } from '../rbac/grants.ts';
import type { RunCluster, RunEvent } from '../records/events.ts';
import { type ClusterRecord, loadAccess } from '../records/fleet.ts';
import type { SideChanges } from '../records/stored-changes.ts';
import type { When } from './fleet-state.ts';
import { compareSnapshots, NO_SIDE_CHANGES, recordedChanges, type SnapshotStep, snapshotSteps } from './steps.ts';
import { newSnapshots, openingRecord, openTimeline, type Timeline } from './timeline.ts';
import { type Transient, transientGrants } from './transient.ts';
import type { View } from './view.ts';

/** What happened to one cluster, in a run or between two points. */
export interface ClusterChanges extends SideChanges {
  cluster: string;
  status: 'compared' | 'baseline' | 'unreadable' | 'not-in-run';
  /** Why it was unreadable or not in the run. */
  reason?: string;
  /** When the two snapshots were taken. */
  from: string | null;
  to: string | null;
  counts: Counts;
  grants: GrantChange[];
  /** It had no snapshot at the first point, so it is compared from its first. */
  firstRead?: true;
  /** It was retired after `to`, so what it kept until then is held no longer. */
  retired?: true;
  /** Access that was seen in between, and at neither end. None of it is in the counts. */
  transient?: Transient[];
}

function unchanged(
  { name, snapshot }: ClusterRecord,
  status: ClusterChanges['status'],
  reason?: string,
): ClusterChanges {
  return {
    cluster: name,
    status,
    reason,
    from: snapshot?.takenAt ?? null,
    to: null,
    counts: noCounts(),
    grants: [],
    ...NO_SIDE_CHANGES,
  };
}

async function inRun(
  ledger: Ledger,
  cluster: ClusterRecord,
  result: RunCluster | undefined,
  kept: boolean,
): Promise<ClusterChanges> {
  if (!result) return unchanged(cluster, 'not-in-run');
  if ('reason' in result)
    return unchanged(cluster, result.status === 'unreadable' ? 'unreadable' : 'not-in-run', result.reason);
  const { status, counts, takenAt, previousAt, manifest } = result;
  const late = `Its snapshot of ${takenAt} is on record, but came after a newer one, so it was not compared.`;
  if (status === 'late') return unchanged(cluster, 'not-in-run', late);
  const recorded = await recordedChanges(ledger, result);
  let { grants } = recorded;
  if (kept) {
    const changed = new Set(grants.map(grantKey));
    const rest = (await loadAccess(ledger, manifest)).grants.filter((grant) => !changed.has(grantKey(grant)));
    grants = grants.concat(rest.map((grant) => toChange('kept', grant))).sort(compareGrants);
  }

  return { cluster: cluster.name, status, from: previousAt, to: takenAt, counts, ...recorded, grants };
}

/** What one run found, for each expected cluster. */
export function changesInRun(view: View, run: Entry<RunEvent>): AsyncIterable<ClusterChanges> {
  const results = new Map(run.event.clusters.map((result) => [result.id, result]));
  return pMapIterable(view.expected, (cluster) => inRun(view.ledger, cluster, results.get(cluster.id), false), {
    concurrency: 4,
  });
}

/**
 * What the last run found as of the view. A dump of that time that was imported later speaks for its own cluster only,
 * since the run that recorded it says nothing of the others then.
 */
export async function* lastChanges(
  { ledger, index, fleet, expected }: View,
  kept = false,
): AsyncGenerator<ClusterChanges> {
  const { lastRun } = await index.fleetAfter(fleet.seq);
  async function load(cluster: ClusterRecord): Promise<ClusterChanges> {
    const run = Math.max(lastRun, cluster.snapshot?.run ?? 0);
    const entry = run > 0 && (await index.entry(run));
    const result =
      entry && isEntryOf(entry, 'run') ? entry.event.clusters.find(({ id }) => id === cluster.id) : undefined;
    return inRun(ledger, cluster, result, kept);
  }
  yield* pMapIterable(expected, load, { concurrency: 4 });
}

function isLoosening({ weakened, kind, change }: GuardrailChange): boolean {
  return weakened || (kind === 'PolicyException' && change !== 'removed');
}

/** Adds each loosening in between that the two ends do not show, such as one that was undone. */
function withStepsBetween(ends: SideChanges, steps: SnapshotStep[]): SideChanges {
  function add<Change>(
    list: (of: SideChanges) => Change[],
    keyOf: (change: Change) => string,
    loosens: (change: Change) => boolean,
  ): Change[] {
    const shown = new Set(list(ends).filter(loosens).map(keyOf));
    const isHidden = (change: Change): boolean => loosens(change) && !shown.has(keyOf(change));
    return [
      ...list(ends),
      ...steps.flatMap((step) =>
        list(step)
          .filter(isHidden)
          .map((change) => ({ ...change, seenAt: step.after.takenAt })),
      ),
    ];
  }
  type Member = SideChanges['members'][number];
  const memberKey = ({ subject, group }: Member): string => JSON.stringify([subject, group]);
  const hasJoined = ({ change }: Member): boolean => change === 'joined';
  const isPutOff = ({ change }: ExpiryChange): boolean => change === 'extended' || change === 'dropped';
  return {
    guardrails: add((of) => of.guardrails, guardrailKey, isLoosening),
    expiries: add((of) => of.expiries, grantKey, isPutOff),
    members: add((of) => of.members, memberKey, hasJoined),
  };
}

/**
 * Compares a cluster's snapshot at the opening with the one at the end. A cluster first seen in between is compared
 * from its baseline, and one that was retired in between up to its last snapshot.
 */
export async function changesDuring(timeline: Timeline, cluster: ClusterRecord, kept = false): Promise<ClusterChanges> {
  const { ledger } = timeline.view;
  const { name, snapshot: closing, failure, retired } = cluster;
  const [first, second] = timeline.snapshots.get(cluster.id) ?? [];
  if (!first || !closing || newSnapshots(timeline, cluster).length === 0) {
    if (failure) return unchanged(cluster, 'unreadable', failure.reason);
    return unchanged(cluster, 'not-in-run', 'No snapshot was taken in this time.');
  }

  const steps = await Array.fromAsync(snapshotSteps(timeline, cluster));
  const { changes, ends } = await compareSnapshots(ledger, first.manifest, closing, kept);
  const status = failure ? 'unreadable' : second ? 'compared' : 'baseline';
  return {
    cluster: name,
    status,
    reason: failure?.reason,
    from: status === 'baseline' ? null : first.takenAt,
    to: closing.takenAt,
    ...(!openingRecord(timeline, cluster)?.snapshot && { firstRead: true }),
    ...(retired && { retired: true }),
    ...changes,
    ...withStepsBetween(changes, steps),
    transient: await transientGrants(ledger, steps, ends),
  };
}

export async function* changesSince(view: View, since: When, kept = false): AsyncGenerator<ClusterChanges> {
  const timeline = await openTimeline(view, since);
  yield* pMapIterable(timeline.clusters, (cluster) => changesDuring(timeline, cluster, kept), { concurrency: 2 });
}
