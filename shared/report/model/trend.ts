import { compareSeverity, type Severity } from '../../checks/finding.ts';
import { sum } from '../../documents/blocks.ts';
import { caseKey } from '../../governance/cases.ts';
import type { Triage } from '../../governance/triage.ts';
import { addToDay, toDay } from '../../input/dates.ts';
import type { CoverageSummary } from '../../records/coverage.ts';
import { hasSnapshot } from '../../records/fleet.ts';
import type { BySeverity, Trend, TrendPoint } from '../../records/report-cases.ts';
import type { LoadedState } from '../../timeline/load-states.ts';
import type { EvaluatedTimeline } from '../../timeline/states.ts';

/** The severity of each open case, by its key. */
export type OpenCases = Map<string, Severity>;

/** The cases that were open at one instant of a report's span. */
export interface TrendTally {
  asOf: string;
  day: string;
  cases: OpenCases;
}

/**
 * Just before the span, or else the end of its first day on record, then days spread evenly up to its last. A recheck has
 * only the first. Each point is a pass over the fleet's findings, so a large fleet has fewer.
 */
export function newTrendTallies(
  { view, opening, days }: EvaluatedTimeline,
  onRecord: CoverageSummary['days'],
  isRecheck: boolean,
): TrendTally[] {
  const start = {
    day: toDay(opening.time, (opening.policy?.policy ?? view.policy).timeZone),
    end: opening.time.toISOString(),
  };
  const hasOpening = opening.clusters.some(hasSnapshot);
  const firstRead = hasOpening
    ? addToDay(start.day, { days: 1 })
    : (onRecord.find(({ read }) => read > 0)?.day ?? 'never');
  const ends = [
    ...(hasOpening ? [start] : []),
    ...(isRecheck ? [] : days.slice(0, -1).filter(({ day }) => day >= firstRead)),
  ];
  const count = sum(view.clusters.map(({ snapshot }) => snapshot.grants)) > 50_000 ? 3 : 6;
  const chosen = new Set(Array.from({ length: count }, (_, at) => Math.floor((at * ends.length) / count)));
  return ends.filter((_, at) => chosen.has(at)).map(({ day, end }) => ({ day, asOf: end, cases: new Map() }));
}

export function tallyTrend(
  { cases }: TrendTally,
  { cluster, findings, policy, asOf }: LoadedState,
  triage: Triage,
): void {
  const day = toDay(asOf, policy.policy.timeZone);
  for (const finding of findings) {
    if (finding.closed || finding.accepted || triage.isExcepted(cluster, finding, day)) continue;
    const key = caseKey({ finding });
    if (compareSeverity(finding.severity, cases.get(key) ?? 'low') <= 0) cases.set(key, finding.severity);
  }
}

function countBySeverity({ day, cases }: Omit<TrendTally, 'asOf'>): TrendPoint {
  const open: BySeverity = { critical: 0, high: 0, medium: 0, low: 0 };
  for (const severity of cases.values()) open[severity]++;
  return { day, open };
}

export function summariseTrend(earlier: TrendTally[], day: string, closing: OpenCases): Trend {
  const last = countBySeverity({ day, cases: closing });
  const [opening] = earlier;
  if (!opening) return { points: [last], movement: null };
  const first = countBySeverity(opening);
  const change = (severity: Severity): number => last.open[severity] - first.open[severity];
  const onlyIn = (these: OpenCases, those: OpenCases): number =>
    [...these.keys()].filter((key) => !those.has(key)).length;
  return {
    points: [...earlier.map(countBySeverity), last],
    movement: {
      since: first.day,
      change: { critical: change('critical'), high: change('high'), medium: change('medium'), low: change('low') },
      opened: onlyIn(closing, opening.cases),
      closed: onlyIn(opening.cases, closing),
    },
  };
}
