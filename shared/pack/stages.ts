import pMap from 'p-map';
import type { Policy } from '../governance/policy.ts';
import { memo } from '../rbac/collections.ts';
import { fleetAfter, lateSnapshots, type SnapshotRecord } from '../records/fleet.ts';
import type { Recorded } from '../timeline/snapshots.ts';
import type { Day, Span } from './days.ts';

/** A snapshot and a policy that were in force together, from `at` on one day. */
export interface Stage {
  at: string;
  day: Day;
  record: SnapshotRecord;
  policy: Policy;
}

/** What one run put on record. */
interface Run {
  recordedAt: string;
  policy: string | null;
  records: Map<string, SnapshotRecord>;
}

/**
 * Returns all that was in force for a cluster, in order. Access "on a day" is access at any time of it, so a day starts
 * with what the day before left, and ends with what `--at` answers for it.
 */
export function stagesIn({ days, view: { ledger } }: Span): (id: string, snapshots: Recorded[]) => Promise<Stage[]> {
  // Each holds the whole fleet, so it is read once for all clusters.
  const runs = new Map<number, Promise<Run>>();
  const policies = new Map<string, Promise<Policy>>();

  async function readRun(run: number): Promise<Run> {
    const entry = await ledger.entry(run);
    const fleet = await fleetAfter(ledger, entry);
    const all = [
      ...fleet.clusters.map(({ id, snapshot }) => ({ cluster: id, snapshot })),
      ...(await lateSnapshots(ledger, fleet)),
    ];
    const records = new Map(
      all.flatMap(({ cluster, snapshot }) => (snapshot?.run === run ? [[cluster, snapshot]] : [])),
    );
    return { recordedAt: entry.recordedAt, policy: fleet.policy, records };
  }

  /** A snapshot that another replaced on the same day, as a recheck does, or whose cluster ended that day. */
  async function stageWithin(day: Day, policy: Policy, { cluster, run, takenAt }: Recorded): Promise<Stage[]> {
    const { recordedAt, policy: hash, records } = await memo(runs, run, () => readRun(run));
    const record = records.get(cluster);
    if (!record) return [];
    const own = recordedAt <= day.end && hash;
    return [{ at: takenAt, day, record, policy: own ? await memo(policies, own, () => ledger.get(own)) : policy }];
  }

  async function stagesOn(day: Day, id: string, snapshots: Recorded[]): Promise<Stage[]> {
    const { opening, closing } = day;
    const [first, last] = [opening?.clusters.get(id), closing?.clusters.get(id)];
    if (first?.retired) return [];
    const start =
      opening && first?.snapshot ? [{ at: day.start, day, record: first.snapshot, policy: opening.policy }] : [];
    const record = last?.snapshot;
    if (!closing || !record) return start;
    const passing = snapshots.filter(
      ({ takenAt }) => takenAt >= day.start && (last.retired || takenAt < record.takenAt),
    );
    const within = await pMap(passing, (each) => stageWithin(day, closing.policy, each), { concurrency: 2 });
    // With no new snapshot, only the policy may have moved, and the day's end is when that is known to hold.
    const at = record.takenAt >= day.start ? record.takenAt : day.end;
    // Retirement closes a cluster's findings, so its approvals are taken from the records before that.
    return [...start, ...within.flat(), ...(last.retired ? [] : [{ at, day, record, policy: closing.policy }])];
  }

  return async (id, snapshots) => (await pMap(days, (day) => stagesOn(day, id, snapshots), { concurrency: 4 })).flat();
}
