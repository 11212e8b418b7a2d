import { addToDay, daysBetween, toDay } from '../../input/dates.ts';
import { groupBy } from '../../rbac/collections.ts';
import type { Coverage } from '../../timeline/coverage.ts';

/** One try at one cluster within a report's span. */
export interface Reading {
  /** The cluster's id. */
  cluster: string;
  /** When the snapshot was taken, or the failure recorded. */
  at: string;
  /** Null if the cluster was unreadable. */
  manifest: string | null;
  run: number;
}

export interface Expected {
  id: string;
  coverage: Coverage;
  environment: string;
  owner: string | null;
  maxAgeMs: number;
  /** When the snapshot in force at the start was taken. */
  openingAt: string | null;
  /** Of the snapshot in force at the end: who read it, and its hash. */
  source: string | null;
  manifest: string | null;
}

export interface CoverageRow extends Coverage, Pick<Expected, 'environment' | 'owner' | 'source' | 'manifest'> {
  snapshots: number;
  failures: number;
  /** The day of its first snapshot, if it had none at the start. */
  firstRead: string | null;
  /** Spells longer than its `maxAge` with no snapshot, as the days of the snapshots on either side. */
  gaps: { from: string; to: string }[];
}

export interface CoverageSummary {
  /** Every expected cluster. */
  coverage: CoverageRow[];
  /** Those retired in the span, with how many grants each last had. */
  retired: { cluster: string; at: string; reason: string; grants: number }[];
  /** Each day of the span, with how many clusters were read, and how many were tried in vain. */
  days: { day: string; read: number; failed: number }[];
  /** Whole days on which no cluster was read or tried, though some cluster is expected daily. */
  missedDays: string[];
}

/** The default `maxAge`, which is meant for a daily run. */
const DAILY_MS = 2 * 86_400_000;

function rowOf(expected: Expected, readings: Reading[], zone: string): CoverageRow {
  const { coverage, environment, owner, source, manifest, maxAgeMs, openingAt } = expected;
  const taken = readings.flatMap(({ at, manifest }) => (manifest ? at : []));
  const times = openingAt ? [openingAt, ...taken] : taken;
  const gaps = times.slice(1).flatMap((time, index) => {
    const before = times[index] ?? time;
    return Date.parse(time) - Date.parse(before) > maxAgeMs ? { from: toDay(before, zone), to: toDay(time, zone) } : [];
  });
  const counts = { snapshots: taken.length, failures: readings.length - taken.length };
  const firstRead = !openingAt && taken[0] ? toDay(taken[0], zone) : null;
  return { ...coverage, environment, owner, source, manifest, ...counts, firstRead, gaps };
}

interface Span {
  first: string;
  last: string;
  /** The last day is not over, so its run may be still to come. */
  unfinished: boolean;
  zone: string;
}

/** `readings` are in order of time. */
export function summariseReadings(
  expected: Expected[],
  readings: Reading[],
  { first, last, unfinished, zone }: Span,
): Omit<CoverageSummary, 'retired'> {
  const byCluster = groupBy(readings, ({ cluster }) => cluster);
  const byDay = groupBy(readings, ({ at }) => toDay(at, zone));
  const days = Array.from({ length: daysBetween(first, last) + 1 }, (_, index) => {
    const day = addToDay(first, { days: index });
    const tried: Reading[] = byDay.get(day) ?? [];
    const read = new Set(tried.flatMap(({ cluster, manifest }) => (manifest ? cluster : []))).size;
    return { day, read, failed: new Set(tried.map(({ cluster }) => cluster)).size - read };
  });
  const daily = expected.some(({ maxAgeMs }) => maxAgeMs <= DAILY_MS);
  const due = daily ? days.slice(0, unfinished ? -1 : undefined) : [];
  return {
    coverage: expected.map((each) => rowOf(each, byCluster.get(each.id) ?? [], zone)),
    days,
    missedDays: due.flatMap(({ day, read, failed }) => (read + failed === 0 ? day : [])),
  };
}

/** Days as runs of them: "2026-11-03 to 2026-11-05", "2026-11-09". */
export function dayRanges(days: string[]): string[] {
  const ranges: [string, string][] = [];
  for (const day of days) {
    const open = ranges.at(-1);
    if (open && daysBetween(open[1], day) === 1) open[1] = day;
    else ranges.push([day, day]);
  }
  return ranges.map(([from, to]) => (from === to ? from : `${from} to ${to}`));
}
