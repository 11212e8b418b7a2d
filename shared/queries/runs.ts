import { type Entry, isEntryOf } from '../ledger/format.ts';
import { type Counts, noCounts } from '../rbac/diff.ts';
import type { RunCluster, RunEvent } from '../records/events.ts';
import { entriesSince } from '../records/ledger-index.ts';
import { selectedClusters, type View } from '../timeline/view.ts';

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
  const { ledger, index, fleet } = view;
  const chosen = new Map(selectedClusters(view).map(({ id, snapshot }) => [id, snapshot?.run]));
  const until = view.time.toISOString();
  const last = Math.max(fleet.seq, fleet.lastRun, ...[...index.late.values()].flat().map(({ run }) => run));
  for await (const entry of entriesSince(ledger, view.head, since, last)) {
    if (!isEntryOf(entry, 'run')) continue;
    const inTime = (each: RunCluster): boolean =>
      entry.seq <= fleet.seq ||
      entry.seq === chosen.get(each.id) ||
      ('takenAt' in each && each.takenAt >= since && each.takenAt <= until);
    const clusters = entry.event.clusters.filter((each) => chosen.has(each.id) && inTime(each));
    if (clusters.length > 0) yield summaryOf(entry, clusters);
  }
}
