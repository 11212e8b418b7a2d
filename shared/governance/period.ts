import { DateTime } from 'luxon';
import { InputError } from '../input/errors.ts';
import type { Policy } from './policy.ts';

export type Calendar = Pick<Policy, 'timeZone' | 'fiscalYearStart'>;

/** A calendar month or a quarter, in the configured time zone. */
export interface Period {
  /** `2026-12` or `2026-Q4`. A fiscal year is named after the calendar year in which it starts. */
  name: string;
  kind: 'month' | 'quarter';
  /** Its first instant, and the first instant after it, in UTC. */
  start: string;
  end: string;
}

function toPeriod(kind: Period['kind'], year: number, number: number, { timeZone, fiscalYearStart }: Calendar): Period {
  const [first, length] = kind === 'month' ? [number - 1, 1] : [fiscalYearStart - 1 + (number - 1) * 3, 3];
  // Each bound is made afresh, since a midnight that daylight saving skips would shift the other too.
  const bound = (months: number): string =>
    DateTime.fromObject({ year: year + Math.floor(months / 12), month: (months % 12) + 1 }, { zone: timeZone })
      .toJSDate()
      .toISOString();
  const name = kind === 'month' ? `${year}-${String(number).padStart(2, '0')}` : `${year}-Q${number}`;
  return { name, kind, start: bound(first), end: bound(first + length) };
}

export function parsePeriod(text: string, calendar: Calendar): Period {
  const [, year, quarter, month] = /^(\d{4})(?:-?Q([1-4])|-(0?[1-9]|1[0-2]))$/i.exec(text.trim()) ?? [];
  if (!year) throw new InputError(`"${text}" is not a period. Write a month as 2026-12, or a quarter as 2026-Q4.`);
  return toPeriod(quarter ? 'quarter' : 'month', Number(year), Number(quarter ?? month), calendar);
}

export function periodAt(kind: Period['kind'], instant: Date, calendar: Calendar): Period {
  const { year, month } = DateTime.fromJSDate(instant, { zone: calendar.timeZone });
  if (kind === 'month') return toPeriod(kind, year, month, calendar);
  const months = month - calendar.fiscalYearStart;
  return toPeriod(kind, months < 0 ? year - 1 : year, Math.floor(((months + 12) % 12) / 3) + 1, calendar);
}

/** The last period of this kind that had ended by an instant. */
export function periodBefore(kind: Period['kind'], instant: Date, calendar: Calendar): Period {
  return periodAt(kind, new Date(Date.parse(periodAt(kind, instant, calendar).start) - 1), calendar);
}

export function lastInstant({ end }: Period): Date {
  return new Date(Date.parse(end) - 1);
}
