import { lastInstant } from '../governance/period.ts';
import { startOfDay, toDay } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { When } from '../timeline/fleet-state.ts';
import { findPeriod } from '../timeline/periods.ts';
import { narrowed, openView, presentTime, recordedZone, requireIndex, type View } from '../timeline/view.ts';

export interface PackRequest {
  now: Date;
  /** Such as 2026-Q4. Without it, the pack is for the day of `at`. */
  period?: string;
  /** Where the pack ends. Left out, that is the end of the period, or now. */
  at?: When;
  /** Patterns of cluster names. None selects all. */
  clusters?: string[];
}

/** The time and the clusters of a pack. It holds only what is on record, so today's config plays no part. */
export interface PackScope {
  title: string;
  start: string;
  zone: string;
  /** At its end. */
  view: View;
}

export async function packScope(ledger: Ledger, { now, period: name, at, clusters }: PackRequest): Promise<PackScope> {
  const index = await requireIndex(ledger);
  const viewAt = async (when: When): Promise<View> => openView(index, { now, at: when });
  const asked = await viewAt(at ?? { time: presentTime(index, now) });
  if (!name) {
    const zone = await recordedZone(index);
    const title = toDay(asked.time, zone);
    return { title, zone, start: startOfDay(title, zone).toISOString(), view: narrowed(asked, clusters) };
  }
  const period = await findPeriod(index, name, { now });
  const reached = asked.time.toISOString();
  if (reached < period.start)
    throw new InputError(at ? `--at is before ${period.name} begins.` : `${period.name} has not begun.`);
  const view = narrowed(reached < period.end ? asked : await viewAt({ time: lastInstant(period) }), clusters);
  const title = view.time >= lastInstant(period) ? period.name : `${period.name} so far`;
  return { title, zone: view.policy.timeZone, start: period.start, view };
}
