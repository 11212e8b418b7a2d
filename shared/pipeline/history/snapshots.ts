import type { Ledger } from '../../ledger/ledger.ts';
import { compareText, groupBy } from '../../rbac/collections.ts';
import { changeOf, diffAccess, type GrantChange } from '../../rbac/diff.ts';
import { loadAccess } from '../query/changes.ts';
import { lateSnapshots } from '../state/fleet.ts';
import { entriesSince, isRun, type Taken } from '../state/run-record.ts';
import { getChanges } from '../state/stored-changes.ts';
import type { View } from '../state/view.ts';

/** A snapshot, and the run that recorded it. */
export interface Recorded extends Pick<Taken, 'status' | 'takenAt' | 'manifest' | 'changes' | 'previousAt'> {
  cluster: string;
  run: number;
}

/**
 * By cluster id, the snapshots taken from an instant up to the one in force in the view, in the order of their taking.
 * That is not the ledger's order when a dump was imported after a newer snapshot.
 */
export async function snapshotsUpTo(view: View, since: string): Promise<Map<string, Recorded[]>> {
  const { ledger, head } = view;
  const inForce = new Map([...view.expected, ...view.retired].map(({ id, snapshot }) => [id, snapshot]));
  const lateRuns = (await lateSnapshots(ledger, view.latest)).map(({ snapshot }) => snapshot.run);
  const all: Recorded[] = [];
  for await (const entry of entriesSince(ledger, head, since, Math.max(view.seq, view.lastRun, ...lateRuns))) {
    for (const result of isRun(entry) ? entry.event.clusters : []) {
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

/** What changed from one snapshot to the next. With none before, every grant is listed as kept. */
export async function changesFrom(
  ledger: Ledger,
  before: Recorded | undefined,
  after: Recorded,
): Promise<GrantChange[]> {
  if (!before) return (await loadAccess(ledger, after.manifest)).grants.map((grant) => changeOf('kept', grant));
  if (before.manifest === after.manifest) return [];
  const onRecord = before.status !== 'late' && after.previousAt === before.takenAt;
  if (onRecord) return getChanges(ledger, after.changes);
  return diffAccess(await loadAccess(ledger, before.manifest), await loadAccess(ledger, after.manifest)).grants;
}
