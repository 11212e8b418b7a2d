import pMap from 'p-map';
import { lastInstant, parsePeriod } from '../governance/period.ts';
import type { Policy } from '../governance/policy.ts';
import { addToDay, endOfDay, startOfDay, toDay } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import { type Ledger, openLedger } from '../ledger/ledger.ts';
import { memo } from '../rbac/collections.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import type { When } from '../records/snapshot-order.ts';
import { narrowed, openView, type View } from '../timeline/view.ts';
import type { PackDay } from './page/data.ts';

export interface PackRequest {
  now: Date;
  /** Such as 2026-Q4. Without it, the pack is for the day of `at`. */
  period?: string;
  /** Where the pack ends. Left out, that is the end of the period, or now. */
  at?: When;
  /** Patterns of cluster names. None selects all. */
  clusters?: string[];
}

/** What was on record at one instant. */
export interface Standing {
  policy: Policy;
  clusters: Map<string, ClusterRecord>;
}

export interface Day extends PackDay {
  /** Null before the first snapshot. */
  opening: Standing | null;
  closing: Standing | null;
}

export interface Span {
  title: string;
  zone: string;
  start: string;
  days: Day[];
  /** The pack's clusters at its end, but for those that were retired before it began. */
  view: View;
}

/** A pack holds only what is on record, so it never reads today's config. */
function viewAt(ledger: Ledger, now: Date, at: When): Promise<View> {
  return openView(ledger, { now, at, policy: () => Promise.reject(new Error('A view of the past needs no policy.')) });
}

async function boundsOf(ledger: Ledger, { now, period, at }: PackRequest): Promise<Omit<Span, 'days'>> {
  // The far future stands for the present, which a clock that has stepped back cannot tell.
  const present = await viewAt(ledger, now, { time: new Date(8.64e15) });
  const zone = present.policy.timeZone;
  const asked = at ? await viewAt(ledger, now, at) : present;
  if (!period) {
    const title = toDay(asked.time, zone);
    return { title, zone, start: startOfDay(title, zone).toISOString(), view: asked };
  }
  const bounds = parsePeriod(period, present.policy);
  const reached = asked.time.toISOString();
  if (reached < bounds.start) {
    throw new InputError(at ? `--at is before ${bounds.name} begins.` : `${bounds.name} has not begun.`);
  }
  const view = reached < bounds.end ? asked : await viewAt(ledger, now, { time: lastInstant(bounds) });
  const whole = view.time >= lastInstant(bounds);
  return { title: whole ? bounds.name : `${bounds.name} so far`, zone, start: bounds.start, view };
}

/** Looking up one day after another meets the same entries, fleets and policies again and again. */
function remembering({ store }: Ledger): Ledger {
  const files = new Map<string, Promise<Uint8Array | null>>();
  const objects = new Map<string, Promise<unknown>>();
  const ledger = openLedger({ ...store, read: (key) => memo(files, key, () => store.read(key)) });
  return { ...ledger, get: <T>(hash: string) => memo(objects, hash, () => ledger.get(hash)) as Promise<T> };
}

function standingOf({ policy, expected, retired }: View): Standing {
  return { policy, clusters: new Map([...expected, ...retired].map((cluster) => [cluster.id, cluster])) };
}

/** Each day is answered by the very view that `--at` gives for it. */
export async function spanOf(given: Ledger, request: PackRequest): Promise<Span> {
  const ledger = remembering(given);
  const { view: whole, ...bounds } = await boundsOf(ledger, request);
  const { zone, start } = bounds;
  const retired = whole.retired.filter((cluster) => (cluster.retired?.at ?? '') >= start);
  const view = narrowed({ ...whole, ledger: given, retired }, request.clusters);

  const dates: string[] = [];
  for (let day = toDay(start, zone); day <= toDay(view.time, zone); day = addToDay(day, { days: 1 })) dates.push(day);
  const standingBefore = (day: string): Promise<Standing | null> =>
    viewAt(ledger, request.now, { time: new Date(startOfDay(day, zone).getTime() - 1) }).then(
      standingOf,
      (error: unknown) => {
        // The only bad input left is a time before the first snapshot.
        if (error instanceof InputError) return null;
        throw error;
      },
    );
  const standings = [...(await pMap(dates, standingBefore, { concurrency: 4 })), standingOf(view)];
  const days = dates.map((day, index): Day => {
    const end = day === dates.at(-1) ? view.time : endOfDay(day, zone);
    const [opening = null, closing = null] = standings.slice(index);
    return { day, start: startOfDay(day, zone).toISOString(), end: end.toISOString(), opening, closing };
  });
  return { ...bounds, days, view };
}
