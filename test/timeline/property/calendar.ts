import { DateTime } from 'luxon';

// Instants are milliseconds, and days are written 2026-11-30.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const iso = (instant) => new Date(instant).toISOString();

/** The test's clock ticks when it is read, so a time in the output is a few milliseconds after that of its step. */
export const toSecond = (time) => `${iso(time).slice(0, 19)}Z`;

export const dayAt = (instant, zone) => DateTime.fromMillis(instant, { zone }).toISODate();
export const addDays = (day, count) => iso(Date.parse(day) + count * DAY).slice(0, 10);
export const startOfDay = (day, zone) => DateTime.fromISO(day, { zone }).toMillis();
export const endOfDay = (day, zone) => startOfDay(addDays(day, 1), zone) - 1;

export function daysBetween(first, last, zone) {
  const days = [];
  for (let day = dayAt(first, zone); day <= dayAt(last, zone); day = addDays(day, 1)) days.push(day);
  return days;
}
