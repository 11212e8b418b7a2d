import { lastPassing } from '../ledger/ledger.ts';
import { compareText } from '../rbac/collections.ts';
import type { ClusterRecord, SnapshotRecord } from './fleet.ts';
import type { LedgerIndex } from './ledger-index.ts';

// The one rule for the order of a cluster's snapshots, whenever they were recorded:
//  - They are ordered by when they were taken, and those taken at the same time by when they were recorded.
//  - The last one taken by an instant is in force at that instant.
//  - One with the time and content of the one before it is that snapshot read again, and not another.

type Ordered = Pick<SnapshotRecord, 'run' | 'takenAt' | 'manifest'>;

export function isSameSnapshot(
  a: Omit<Ordered, 'run'> | null | undefined,
  b: Omit<Ordered, 'run'> | null | undefined,
): boolean {
  return !!a && a.takenAt === b?.takenAt && a.manifest === b.manifest;
}

export function orderSnapshots<T extends Ordered>(snapshots: T[]): T[] {
  return snapshots
    .toSorted((a, b) => compareText(a.takenAt, b.takenAt) || a.run - b.run)
    .filter((snapshot, at, all) => !isSameSnapshot(snapshot, all[at - 1]));
}

/**
 * The last snapshot taken by an instant, of those that were not late. Along the ledger the time of a cluster's
 * newest snapshot never falls, so it is found by bisection. `seq` is the last entry recorded by the instant.
 */
async function lastOnTime(
  index: LedgerIndex,
  cluster: ClusterRecord,
  instant: string,
  seq: number,
): Promise<SnapshotRecord | null> {
  const { id, snapshot: newest, firstTakenAt = '' } = cluster;
  if (!newest || firstTakenAt > instant) return null;
  const recordAfter = async (at: number): Promise<SnapshotRecord | null> =>
    (await index.fleetAfter(at)).byId.get(id)?.snapshot ?? null;
  const isInTime = async (at: number): Promise<boolean> => ((await recordAfter(at))?.takenAt ?? '') <= instant;

  // An import is recorded after it was taken, but nearly always within an entry or two, so the steps start small.
  let low = newest.takenAt <= instant ? index.head.seq : seq;
  let step = 1;
  for (; low + step < index.head.seq && (await isInTime(low + step)); step *= 2) low += step;
  let record = await recordAfter(await lastPassing(low, Math.min(low + step, index.head.seq) - 1, isInTime));

  // Each reading of a dump has findings of its own. Those on record at the instant count, or else the first.
  const recorded = await recordAfter(seq);
  if (isSameSnapshot(record, recorded)) return recorded;
  while (record) {
    const before = await recordAfter(record.run - 1);
    if (!isSameSnapshot(record, before)) return recordAfter(record.run);
    record = before;
  }
  return null;
}

/** The snapshot of a cluster that is in force at an instant. */
export async function snapshotAt(
  index: LedgerIndex,
  id: string,
  instant: string,
  seq: number,
): Promise<SnapshotRecord | null> {
  const cluster = (await index.fleetAfter(index.head.seq)).byId.get(id);
  const onTime = cluster && (await lastOnTime(index, cluster, instant, seq));
  const late = index.late.get(id)?.filter(({ takenAt }) => takenAt <= instant) ?? [];
  return orderSnapshots([...(onTime ? [onTime] : []), ...late]).at(-1) ?? null;
}
