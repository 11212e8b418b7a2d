import { type Calendar, type Period, parsePeriod } from '../governance/period.ts';
import { InputError } from '../input/errors.ts';
import { maxText, minText } from '../rbac/collections.ts';
import type { LedgerIndex } from '../records/ledger-index.ts';
import { fleetAt, policyAt } from './fleet-state.ts';
import type { ViewOptions } from './view.ts';

const HOUR_MS = 3_600_000;

/** No time zone is further ahead of UTC than this. */
const EARLIEST_ZONE_MS = 14 * HOUR_MS;

/** Months are counted from the year 0, so that they can be added. */
function monthNumber(boundary: string): number {
  const middle = new Date(Date.parse(boundary) + 48 * HOUR_MS);
  return middle.getUTCFullYear() * 12 + middle.getUTCMonth();
}

interface Calendars {
  index: LedgerIndex;
  /** For a time before the first snapshot. */
  fallback: Calendar;
  /** For the time since the last entry, if it is not the one on record. */
  today?: Calendar;
}

/** When the first snapshot after one instant was taken, if that was by another. */
async function firstTakenBetween(index: LedgerIndex, after: string, until: string): Promise<string | undefined> {
  const { clusters } = await fleetAt(index, new Date(until));
  const last = clusters.reduce((latest, { snapshot }) => maxText(latest, snapshot?.takenAt ?? ''), after);
  if (last === after) return undefined;
  return (await firstTakenBetween(index, after, new Date(Date.parse(last) - 1).toISOString())) ?? last;
}

/** A month begins at the first instant at which the time zone then in force says that it has. */
async function monthBoundary(
  { index, fallback, today }: Calendars,
  month: number,
): Promise<{ at: string; calendar: Calendar }> {
  let time = new Date(Date.UTC(0, month - 1900 * 12) - EARLIEST_ZONE_MS).toISOString();
  for (;;) {
    const seq = await index.seqAt(time);
    const nextEntry = seq < index.head.seq ? (await index.entry(seq + 1)).recordedAt : null;
    const calendar = (nextEntry === null && today) || ((await policyAt(index, time))?.policy ?? fallback);
    const { start } = parsePeriod(`${Math.floor(month / 12)}-${(month % 12) + 1}`, calendar);
    // Before the ledger's first entry, the policy changes with each import.
    const next = (seq === 0 && (await firstTakenBetween(index, time, minText(start, nextEntry ?? start)))) || nextEntry;
    if (next === null || start <= next) return { at: maxText(start, time), calendar };
    time = next;
  }
}

/**
 * A period ends by the time zone and the fiscal year that were in force at its end, and starts where the one before it
 * ended. So no time falls between two periods, or in both, when either setting changes.
 */
async function resolvePeriod(index: LedgerIndex, text: string, today?: Calendar): Promise<Period> {
  // A change of fiscal year can use a quarter's name twice. Its last month, as in 2026-Q3@2026-09, tells them apart.
  const [name = '', lastMonth] = text.split('@');
  const latest = today ??
    (await policyAt(index, index.head.recordedAt))?.policy ?? { timeZone: 'UTC', fiscalYearStart: 1 };
  const calendars = { index, fallback: latest, today };
  const guess = await monthBoundary(calendars, monthNumber(parsePeriod(lastMonth ?? name, latest).end));
  const period = parsePeriod(name, guess.calendar);
  const last = monthNumber(period.end);
  if (lastMonth && last !== monthNumber(guess.at))
    throw new InputError(`${period.name} did not end with ${lastMonth}.`);
  const end = await monthBoundary(calendars, last);
  for (let month = last - 1; ; month--) {
    const { at, calendar } = await monthBoundary({ ...calendars, fallback: end.calendar }, month);
    const beginsQuarter = (month + 1 - calendar.fiscalYearStart) % 3 === 0;
    if (period.kind === 'month' || beginsQuarter) return { ...period, start: at, end: end.at };
  }
}

/** A period that has ended rests on the record alone. One that is still open is bounded by today's policy too. */
export async function findPeriod(
  index: LedgerIndex,
  name: string,
  { now, policy }: Omit<ViewOptions, 'at'>,
): Promise<Period> {
  const recorded = await resolvePeriod(index, name);
  return recorded.end <= now.toISOString() || !policy ? recorded : resolvePeriod(index, name, await policy());
}
