import type { Entry } from '../ledger/format.ts';
import { compareText, groupBy } from '../rbac/collections.ts';
import { lateSnapshots } from '../records/fleet.ts';
import { entriesSince, isRun, type RunEvent, type Taken } from '../records/run-record.ts';
import type { View } from './view.ts';

/** A snapshot, and the run that recorded it. */
export interface Recorded extends Pick<Taken, 'status' | 'takenAt' | 'manifest' | 'changes' | 'previousAt'> {
  cluster: string;
  run: number;
}

/** The runs recorded from an instant on, as far as the last that may hold a snapshot of the view's time or before. */
export async function* runsBehind(view: View, since: string): AsyncGenerator<Entry<RunEvent>> {
  const { ledger, head, seq, lastRun } = view;
  const lateRuns = (await lateSnapshots(ledger, view.latest)).map(({ snapshot }) => snapshot.run);
  for await (const entry of entriesSince(ledger, head, since, Math.max(seq, lastRun, ...lateRuns))) {
    if (isRun(entry)) yield entry;
  }
}

/**
 * By cluster id, the snapshots taken from an instant up to the one in force in the view, in the order of their taking.
 * That is not the ledger's order when a dump was imported after a newer snapshot.
 */
export async function snapshotsUpTo(view: View, since: string): Promise<Map<string, Recorded[]>> {
  const inForce = new Map([...view.expected, ...view.retired].map(({ id, snapshot }) => [id, snapshot]));
  const all: Recorded[] = [];
  for await (const entry of runsBehind(view, since)) {
    for (const result of entry.event.clusters) {
      const last = inForce.get(result.id);
      if ('reason' in result || !last || result.takenAt < since || result.takenAt > last.takenAt) continue;
      if (result.takenAt === last.takenAt && entry.seq > last.run) continue;
      const { id: cluster, status, takenAt, manifest, changes, previousAt } = result;
      all.push({ cluster, run: entry.seq, status, takenAt, manifest, changes, previousAt });
    }
  }
  all.sort((a, b) => compareText(a.takenAt, b.takenAt) || a.run - b.run);
  return groupBy(all, ({ cluster }) => cluster);
}
