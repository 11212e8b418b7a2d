import { maxText } from '../rbac/collections.ts';

/** Instants in UTC. It held from `from`, and no longer at `until`. Null means to the end of the timeline. */
export interface Interval {
  from: string;
  until: string | null;
}

/** Whether something held at any instant from `start` to `end`. What was replaced at once held for that instant. */
export function overlaps({ from, until }: Interval, { start, end }: { start: string; end: string }): boolean {
  return from <= end && (until === null || until > start || from >= start);
}

/** The part of an interval that lies within another. */
export function within(inner: Interval, outer: Interval): Interval | null {
  const from = maxText(inner.from, outer.from);
  const until = inner.until === null || (outer.until !== null && outer.until < inner.until) ? outer.until : inner.until;
  const isInstant = inner.from === inner.until && inner.from === from && (outer.until === null || outer.until > from);
  return until === null || from < until || isInstant ? { from, until } : null;
}

/** Turns successive lists into an interval for each item, which lasts while the lists have an equal one. */
export function toIntervals<T>(steps: Iterable<{ from: string; items: T[] }>): (T & Interval)[] {
  const intervals: (T & Interval)[] = [];
  let open = new Map<string, T & Interval>();
  for (const { from, items } of steps) {
    const next: typeof open = new Map();
    for (const item of items) {
      const key = JSON.stringify(item);
      next.set(key, open.get(key) ?? { ...item, from, until: null });
    }
    for (const [key, interval] of open) if (!next.has(key)) intervals.push({ ...interval, until: from });
    open = next;
  }
  return [...intervals, ...open.values()];
}
