import { type Period, parsePeriod } from '../governance/period.ts';
import { InputError } from '../input/errors.ts';
import { type Entry, isEntryOf } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { formatList } from '../rbac/describe.ts';
import type { ReviewImportEvent, ReviewSignOffEvent, ReviewStartEvent } from '../records/events.ts';
import { entriesSince } from '../records/ledger-index.ts';
import type { RecordedDecision } from '../records/review.ts';

export interface ReviewRecord {
  start: Entry<ReviewStartEvent>;
  imports: Entry<ReviewImportEvent>[];
  signOffs: Entry<ReviewSignOffEvent>[];
}

/** The calendar in which periods start earliest. A search from such a start misses no review, whatever the config was. */
const EARLIEST_CALENDAR = { timeZone: 'UTC+14', fiscalYearStart: 1 };

/** A change of fiscal year can use a quarter's name twice. Decisions and sign-offs go to the later review. */
export function lastReview(records: ReviewRecord[], name: string): ReviewRecord | undefined {
  return records.findLast(({ start }) => start.event.period === name);
}

/** The reviews started since a period began, in that order. With no period, it reads the whole ledger. */
export async function reviewsSince(ledger: Ledger, head: Entry | null, period?: string): Promise<ReviewRecord[]> {
  const since = period ? parsePeriod(period, EARLIEST_CALENDAR).start : new Date(0).toISOString();
  const records: ReviewRecord[] = [];
  for await (const entry of entriesSince(ledger, head, since)) {
    if (isEntryOf(entry, 'review-start')) records.push({ start: entry, imports: [], signOffs: [] });
    else if (isEntryOf(entry, 'review-import')) lastReview(records, entry.event.period)?.imports.push(entry);
    else if (isEntryOf(entry, 'review-sign-off')) lastReview(records, entry.event.period)?.signOffs.push(entry);
  }
  return records;
}

/** The review that has a period's name, and froze the access of some time in it. */
export async function findReview(
  ledger: Ledger,
  head: Entry | null,
  { name, start, end }: Period,
): Promise<ReviewRecord | null> {
  for (const record of await reviewsSince(ledger, head, name)) {
    const { period, population } = record.start.event;
    const frozen = period === name && (await ledger.get(population)).asOf;
    if (frozen && frozen >= start && frozen < end) return record;
  }
  return null;
}

export async function requireReview(ledger: Ledger, head: Entry | null, period: string): Promise<ReviewRecord> {
  const record = lastReview(await reviewsSince(ledger, head, period), parsePeriod(period, EARLIEST_CALENDAR).name);
  if (record) return record;
  throw new InputError(
    `There is no review of ${period}. Start it with \`rbac-ledger review start --period ${period}\`.`,
  );
}

/** It has no sign-off, or a decision has changed since the last. */
export function isUnderWay({ imports, signOffs }: ReviewRecord): boolean {
  const signed = signOffs.at(-1)?.seq;
  return !signed || imports.some(({ seq, event }) => seq > signed && event.changed > 0);
}

/** The only review that is under way or, when all are signed off, the last one. */
export function obviousReview(records: ReviewRecord[]): ReviewRecord {
  const open = records.filter(
    (record) => isUnderWay(record) && record === lastReview(records, record.start.event.period),
  );
  if (open.length > 1) {
    const periods = open.map(({ start }) => start.event.period);
    throw new InputError(`Several reviews are under way: ${formatList(periods)}. Choose one with --period.`);
  }
  const record = open[0] ?? records.at(-1);
  if (!record) throw new InputError('No review has been started. Run `rbac-ledger review start --period PERIOD`.');
  return record;
}

export async function chooseReview(ledger: Ledger, head: Entry | null, period?: string): Promise<ReviewRecord> {
  return period ? requireReview(ledger, head, period) : obviousReview(await reviewsSince(ledger, head));
}

/** Oldest first. */
export async function loadDecisions(ledger: Ledger, { imports }: ReviewRecord): Promise<RecordedDecision[]> {
  const lists = imports.map(async ({ seq, recordedAt, event }) => {
    const { decisions } = await ledger.get(event.decisions);
    return decisions.map((decision) => ({ ...decision, entry: seq, at: recordedAt }));
  });
  return (await Promise.all(lists)).flat();
}
