import { pMapIterable } from 'p-map';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { ClusterChanges } from '../queries/describe-changes.ts';
import { compareText, groupBy, memo } from '../rbac/collections.ts';
import { compareGrants, diffAccess, noCounts, toChange } from '../rbac/diff.ts';
import { grantKey } from '../rbac/grants.ts';
import { type ClusterRecord, fleetAfter, lateSnapshots } from '../records/fleet.ts';
import { entriesSince, isRun, type RunCluster, type RunEvent } from '../records/run-record.ts';
import { momentAt, type When } from '../records/snapshot-order.ts';
import { getChanges } from '../records/stored-changes.ts';
import { NO_SIDE_CHANGES, sideChangesBetween, storedSideChanges } from './side-changes.ts';
import { loadAccess, type Sighting } from './step.ts';
import { transientGrants } from './transient.ts';
import type { View } from './view.ts';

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
  const { status, counts, takenAt, previousAt, changes, manifest } = result;
  if (status === 'late')
    return unchanged(
      cluster,
      'not-in-run',
      `Its snapshot of ${takenAt} is on record, but came after a newer one, so it was not compared.`,
    );
  let grants = await getChanges(ledger, changes);
  if (kept) {
    const changed = new Set(grants.map(grantKey));
    const rest = (await loadAccess(ledger, manifest)).grants.filter((grant) => !changed.has(grantKey(grant)));
    grants = grants.concat(rest.map((grant) => toChange('kept', grant))).sort(compareGrants);
  }
  const side = await storedSideChanges(ledger, result);
  return { cluster: cluster.name, status, from: previousAt, to: takenAt, counts, grants, ...side };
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
export async function* lastChanges(view: View, kept = false): AsyncGenerator<ClusterChanges> {
  const { ledger, seq } = view;
  const { lastRun } = view.lastRun <= seq ? view : await fleetAfter(ledger, seq > 0 ? await ledger.entry(seq) : null);
  const runs = new Map<number, Promise<Entry>>();
  async function changesOf(cluster: ClusterRecord): Promise<ClusterChanges> {
    const run = Math.max(lastRun, cluster.snapshot?.run ?? 0);
    const entry = run > 0 && (await memo(runs, run, () => ledger.entry(run)));
    const results = entry && isRun(entry) ? entry.event.clusters : [];
    return inRun(
      ledger,
      cluster,
      results.find(({ id }) => id === cluster.id),
      kept,
    );
  }
  yield* pMapIterable(view.expected, changesOf, { concurrency: 4 });
}

/** The runs recorded from an instant to the view's end, and those that recorded its imported snapshots later. */
export async function runsSince(view: View, instant: Date): Promise<Entry<RunEvent>[]> {
  const runs: Entry<RunEvent>[] = [];
  for await (const entry of entriesSince(
    view.ledger,
    view.head,
    instant.toISOString(),
    Math.max(view.seq, view.lastRun),
  )) {
    if (isRun(entry)) runs.push({ ...entry, files: {} });
  }
  return runs;
}

/** By cluster id and in order of time: the snapshots recorded from an instant on, and all that came late. */
export async function sightingsSince(view: View, instant: Date): Promise<Map<string, (Sighting & { run: number })[]>> {
  const inOrder = (await runsSince(view, instant)).flatMap(({ seq, event }) =>
    event.clusters.flatMap((result) => ('reason' in result || result.status === 'late' ? [] : { ...result, run: seq })),
  );
  const late = (await lateSnapshots(view.ledger, view.latest)).map(({ cluster, snapshot }) => ({
    id: cluster,
    status: 'late' as const,
    ...snapshot,
  }));
  const all = [...inOrder, ...late].sort((a, b) => compareText(a.takenAt, b.takenAt) || a.run - b.run);
  return groupBy(all, ({ id }) => id);
}

/**
 * Compares each cluster's snapshot in force at `since` with the one in the view. A cluster first seen in between is
 * compared from its baseline. Clusters retired in between are included up to their last snapshot.
 */
export async function* changesSince(view: View, since: When, kept = false): AsyncGenerator<ClusterChanges> {
  const { ledger } = view;
  const start = await momentAt(ledger, view.head, since);
  const starts = new Map(start.clusters.map((cluster) => [cluster.id, cluster]));
  const sightingsOf = await sightingsSince(view, start.time);

  async function compare(cluster: ClusterRecord): Promise<ClusterChanges> {
    const opening = starts.get(cluster.id)?.snapshot;
    const closing = cluster.snapshot;
    const idle = cluster.failure ? 'unreadable' : 'not-in-run';
    if (!closing || (opening && closing.run === opening.run) || closing.takenAt < (opening?.takenAt ?? '')) {
      return unchanged(cluster, idle, cluster.failure?.reason ?? 'No snapshot was taken in this time.');
    }
    const sightings = (sightingsOf.get(cluster.id) ?? []).filter(
      ({ takenAt, run }) =>
        takenAt <= closing.takenAt &&
        (!opening || takenAt > opening.takenAt || (takenAt === opening.takenAt && run > opening.run)),
    );
    const first = opening ?? sightings.shift() ?? closing;
    const after = await loadAccess(ledger, closing.manifest);
    const before = first.manifest === closing.manifest ? after : await loadAccess(ledger, first.manifest);
    const status = cluster.failure ? 'unreadable' : first.run === closing.run ? 'baseline' : 'compared';
    return {
      cluster: cluster.name,
      status,
      reason: cluster.failure?.reason,
      from: status === 'baseline' ? null : first.takenAt,
      to: closing.takenAt,
      ...(!opening && { firstRead: true }),
      ...(cluster.retired && { retired: true }),
      ...diffAccess(before, after, kept),
      ...(await sideChangesBetween(ledger, [first, closing], sightings, [before, after])),
      transient: await transientGrants(ledger, [first, ...sightings], [before, after]),
    };
  }

  const ended = view.retired.filter((cluster) => !starts.get(cluster.id)?.retired);
  yield* pMapIterable([...view.expected, ...ended], compare, { concurrency: 2 });
}
