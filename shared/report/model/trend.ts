import type { Severity } from '../../checks/finding.ts';

export type BySeverity = Record<Severity, number>;

/** Open cases as they were on record at some point, under the policy then in force. */
export interface TrendPoint {
  day: string;
  open: BySeverity;
}

export interface Trend {
  /** Oldest first, ending with the report's own count. None if no cluster has a snapshot. */
  points: TrendPoint[];
  /** From the first point to the last. Null when there is only one. */
  movement: { since: string; change: BySeverity; opened: number; closed: number } | null;
}

/** The severity of each open case, by its key. */
export type OpenCases = Map<string, Severity>;

export function pointOf(day: string, cases: OpenCases): TrendPoint {
  const open: BySeverity = { critical: 0, high: 0, medium: 0, low: 0 };
  for (const severity of cases.values()) open[severity]++;
  return { day, open };
}

/** `opening` is the cases behind the first of the earlier points. */
export function trendOf(earlier: TrendPoint[], opening: OpenCases | null, day: string, closing: OpenCases): Trend {
  const last = pointOf(day, closing);
  const [first] = earlier;
  if (!first || !opening) return { points: [last], movement: null };
  const change = (severity: Severity): number => last.open[severity] - first.open[severity];
  const onlyIn = (these: OpenCases, those: OpenCases): number =>
    [...these.keys()].filter((key) => !those.has(key)).length;
  return {
    points: [...earlier, last],
    movement: {
      since: first.day,
      change: { critical: change('critical'), high: change('high'), medium: change('medium'), low: change('low') },
      opened: onlyIn(closing, opening),
      closed: onlyIn(opening, closing),
    },
  };
}
