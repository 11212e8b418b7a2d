import type { Policy } from '../../governance/policy.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Recorded } from '../history/snapshots.ts';
import { fleetAfter, lateSnapshots, type SnapshotRecord } from '../state/fleet.ts';
import type { Day, Span } from './days.ts';

/** A snapshot and a policy that were in force together, from `at` on one day. */
export interface Stage {
  at: string;
  day: Day;
  record: SnapshotRecord;
  policy: Policy;
}

/** A snapshot that another replaced on the same day, as a recheck does, or whose cluster ended that day. */
async function stageWithin(
  ledger: Ledger,
  day: Day,
  policy: Policy,
  { cluster, run, takenAt }: Recorded,
): Promise<Stage[]> {
  const entry = await ledger.entry(run);
  const fleet = await fleetAfter(ledger, entry);
  const late = (await lateSnapshots(ledger, fleet)).flatMap((each) => (each.cluster === cluster ? each.snapshot : []));
  const candidates = [fleet.clusters.find(({ id }) => id === cluster)?.snapshot, ...late];
  const record = candidates.find((each) => each?.run === run);
  if (!record) return [];
  const own = entry.recordedAt <= day.end && fleet.policy;
  return [{ at: takenAt, day, record, policy: own ? await ledger.get<Policy>(own) : policy }];
}

/**
 * All that was in force for one cluster, in order. Access "on a day" is access at any time of it, so a day starts with
 * what the day before left, and ends with what `--at` answers for it.
 */
export async function* stagesOf({ days, view }: Span, id: string, snapshots: Recorded[]): AsyncGenerator<Stage> {
  for (const day of days) {
    const { opening, closing } = day;
    const [first, last] = [opening?.clusters.get(id), closing?.clusters.get(id)];
    if (first?.retired) return;
    if (opening && first?.snapshot) yield { at: day.start, day, record: first.snapshot, policy: opening.policy };
    const record = last?.snapshot;
    if (!closing || !record) continue;
    for (const each of snapshots) {
      const passing = each.takenAt >= day.start && (last.retired || each.takenAt < record.takenAt);
      if (passing) yield* await stageWithin(view.ledger, day, closing.policy, each);
    }
    // Retirement closes a cluster's findings, so its approvals are taken from the records before that.
    if (last.retired) return;
    // With no new snapshot, only the policy may have moved, and the day's end is when that is known to hold.
    const at = record.takenAt >= day.start ? record.takenAt : day.end;
    yield { at, day, record, policy: closing.policy };
  }
}
