import { InputError } from '../input/errors.ts';
import type { Entry } from '../ledger/format.ts';
import { type Ledger, lastPassing } from '../ledger/ledger.ts';
import { memo } from '../rbac/collections.ts';
import { type ClusterRecord, type Fleet, fleetAfter, lateSnapshots, type SnapshotRecord } from './fleet.ts';

/** A point in the past: an instant, or the end of a run. */
export type When = { time: Date } | { run: number };

/** The fleet as it stood at some point. */
export interface Moment {
  time: Date;
  /** The last entry that had been recorded by then, or 0. */
  seq: number;
  /** Null when no snapshot had been taken yet. */
  policy: string | null;
  /** The last run that the moment rests on. An imported snapshot's may have been recorded long after. */
  lastRun: number;
  clusters: ClusterRecord[];
}

/**
 * Snapshots count from when they were taken, which for an import is before it was recorded. Along the ledger, the
 * time of a cluster's newest snapshot never falls, so it can be searched; those that came late are listed apart.
 */
async function momentAtTime(ledger: Ledger, head: Entry, time: Date): Promise<Moment> {
  const instant = time.toISOString();
  const states = new Map<string | null, Promise<Fleet>>();
  const fleets = new Map<number, Promise<{ fleet: Fleet; byId: Map<string, ClusterRecord> }>>();
  const after = (seq: number): Promise<{ fleet: Fleet; byId: Map<string, ClusterRecord> }> =>
    memo(fleets, seq, async () => {
      const entry = seq === head.seq ? head : seq === 0 ? null : await ledger.entry(seq);
      const fleet = await memo(states, entry?.state ?? null, () => fleetAfter(ledger, entry));
      return { fleet, byId: new Map(fleet.clusters.map((cluster) => [cluster.id, cluster])) };
    });
  const seq = await ledger.seqAt(instant, head);
  const [then, latest] = await Promise.all([after(seq), after(head.seq)]);
  const late = await lateSnapshots(ledger, latest.fleet);

  async function lastInTime({ id, snapshot, firstTakenAt = '' }: ClusterRecord): Promise<number> {
    if (!snapshot || snapshot.takenAt <= instant) return head.seq;
    if (firstTakenAt > instant) return seq;
    const inTime = async (at: number): Promise<boolean> =>
      ((await after(at)).byId.get(id)?.snapshot?.takenAt ?? '') <= instant;
    // The answer is nearly always the next entry or two, so the steps start small.
    let low = seq;
    let step = 1;
    for (; low + step < head.seq && (await inTime(low + step)); step *= 2) low += step;
    return lastPassing(low, Math.min(low + step, head.seq) - 1, inTime);
  }

  /** A dump that is read again keeps its time, but each reading is judged by the policy of its own day. */
  async function firstReading(id: string, last: SnapshotRecord | null): Promise<SnapshotRecord | null> {
    if (!last) return null;
    const recordAfter = async (at: number): Promise<SnapshotRecord | null> =>
      (await after(at)).byId.get(id)?.snapshot ?? null;
    const isEarlier = async (at: number): Promise<boolean> => {
      const record = await recordAfter(at);
      return record?.takenAt !== last.takenAt || record.manifest !== last.manifest;
    };
    if (!(await isEarlier(seq))) return recordAfter(seq);
    return recordAfter(
      (await isEarlier(last.run - 1)) ? last.run : (await lastPassing(seq, last.run - 1, isEarlier)) + 1,
    );
  }

  const clusters: ClusterRecord[] = [];
  for (const cluster of latest.fleet.clusters) {
    const recorded = then.byId.get(cluster.id);
    const inOrder = await firstReading(
      cluster.id,
      (await after(await lastInTime(cluster))).byId.get(cluster.id)?.snapshot ?? null,
    );
    const snapshot = late.reduce((best, each) => {
      const { takenAt } = each.snapshot;
      return each.cluster === cluster.id && takenAt <= instant && takenAt > (best?.takenAt ?? '')
        ? each.snapshot
        : best;
    }, inOrder);
    if (!snapshot || snapshot.run <= seq) {
      if (recorded) clusters.push({ ...recorded, snapshot });
      continue;
    }
    const imported = (await after(snapshot.run)).byId.get(cluster.id) ?? cluster;
    clusters.push({
      ...(recorded ?? imported),
      snapshot,
      fleetFindings: snapshot === inOrder ? imported.fleetFindings : (recorded?.fleetFindings ?? null),
      failure: recorded?.failure && recorded.failure.at > snapshot.takenAt ? recorded.failure : null,
    });
  }
  const lastRun = Math.max(then.fleet.lastRun, ...clusters.map(({ snapshot }) => snapshot?.run ?? 0));
  return { time, seq, policy: then.fleet.policy ?? (await after(lastRun)).fleet.policy, lastRun, clusters };
}

export async function momentAt(ledger: Ledger, head: Entry, when: When): Promise<Moment> {
  if ('time' in when) return momentAtTime(ledger, head, when.time);
  if (when.run < 1 || when.run > head.seq)
    throw new InputError(`There is no run ${when.run}. The last entry is ${head.seq}.`);
  const entry = await ledger.entry(when.run);
  const { policy, lastRun, clusters } = await fleetAfter(ledger, entry);
  return { time: new Date(entry.recordedAt), seq: entry.seq, policy, lastRun, clusters };
}
