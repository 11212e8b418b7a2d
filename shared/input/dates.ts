import { DateTime, Duration, Settings } from 'luxon';
import { InputError } from './errors.ts';

// Dates are read and written in the same way whatever the machine's locale.
Settings.defaultLocale = 'en-US';

const UNAMBIGUOUS_FORMATS = [
  'yyyy M d',
  'yyyyMMdd',
  'd MMM yyyy',
  'd MMMM yyyy',
  'MMM d yyyy',
  'MMMM d yyyy',
  'd MMM yy',
  'yyyy MMM d',
];
const AMBIGUOUS_FORMATS = ['d M yyyy', 'M d yyyy', 'd M yy', 'M d yy'];
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+/i;
const TIME_OF_DAY = /[T\s]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([AP]M|Z|UTC|[+-]\d\d:?\d\d)?$/i;

/** A calendar day as a spreadsheet or a person writes it, as YYYY-MM-DD. It refuses to guess the order of day and month. */
export function parseDay(text: string): string {
  const words = text
    .trim()
    .replace(WEEKDAY, '')
    .replace(TIME_OF_DAY, '')
    .replace(/(?<=\d)(st|nd|rd|th)\b/i, '')
    .replace(/\bsept\b/i, 'Sep')
    .replace(/[-/.,\s年月日]+/g, ' ')
    .trim();
  const read = (format: string): string | [] => DateTime.fromFormat(words, format, { zone: 'utc' }).toISODate() ?? [];
  for (const format of UNAMBIGUOUS_FORMATS) {
    const day = read(format);
    if (typeof day === 'string') return day;
  }
  const [day, other] = new Set([...AMBIGUOUS_FORMATS, 'yy M d'].flatMap(read));
  if (day && other)
    throw new InputError(`"${text}" is ambiguous: it may be ${day} or ${other}. Write it as YYYY-MM-DD.`);
  if (!day) throw new InputError(`"${text}" is not a date. Write it as YYYY-MM-DD.`);
  return day;
}

export function startOfDay(day: string, zone: string): Date {
  return DateTime.fromISO(day, { zone }).startOf('day').toJSDate();
}

/** The last millisecond of a day. */
export function endOfDay(day: string, zone: string): Date {
  return DateTime.fromISO(day, { zone }).endOf('day').toJSDate();
}

export function toDay(instant: Date | string, zone: string): string {
  return DateTime.fromJSDate(new Date(instant), { zone }).toFormat('yyyy-MM-dd');
}

/** An instant for people to read, with its zone. */
export function formatTime(instant: Date | string, zone: string): string {
  const time = DateTime.fromJSDate(new Date(instant), { zone });
  return time.toFormat(time.offset === 0 ? "yyyy-MM-dd HH:mm 'UTC'" : 'yyyy-MM-dd HH:mm ZZ');
}

export function addToDay(day: string, span: Duration | { days: number }): string {
  return toDay(DateTime.fromISO(day, { zone: 'utc' }).plus(span).toJSDate(), 'utc');
}

export function daysBetween(from: string, to: string): number {
  return Math.round((Date.parse(to) - Date.parse(from)) / 86_400_000);
}

const UNITS = { s: 'seconds', m: 'minutes', h: 'hours', d: 'days', w: 'weeks', mo: 'months', y: 'years' } as const;
export const SPAN = /^(\d{1,6}) ?(s|m|h|d|w|mo|y)$/;

/** A length of time such as 90m, 12h, 7d, 2w, 6mo or 1y. */
export function parseSpan(text: string): Duration {
  const [, count, unit] = SPAN.exec(text) ?? [];
  if (!unit) throw new InputError(`"${text}" is not a length of time. Write it like 12h, 7d, 2w, 6mo or 1y.`);
  return Duration.fromObject({ [UNITS[unit as keyof typeof UNITS]]: Number(count) });
}

/** An instant: a timestamp, an age such as 7d, or one end of a day. Times without an offset are in the zone. */
export function parseInstant(text: string, edge: 'start' | 'end', zone: string, now: Date): Date {
  if (SPAN.test(text)) return DateTime.fromJSDate(now, { zone }).minus(parseSpan(text)).toJSDate();
  if (!text.includes(':')) return (edge === 'start' ? startOfDay : endOfDay)(parseDay(text), zone);
  const iso = text
    .replace(/ ?UTC$/, 'Z')
    .replace(' ', 'T')
    .replace(' ', '');
  const time = DateTime.fromISO(iso, { zone });
  if (time.isValid && /^\d{4}-/.test(text)) return time.toJSDate();
  throw new InputError(`"${text}" is not a timestamp. Write it like 2027-03-31T14:00:00Z.`);
}
