import { compareSeverity, type Severity } from '../../checks/finding.ts';
import { sum } from '../../documents/blocks.ts';
import { caseKey } from '../../governance/cases.ts';
import { addToDay, toDay } from '../../input/dates.ts';
import type { CoverageSummary } from '../../records/coverage.ts';
import { hasSnapshot } from '../../records/fleet.ts';
import type { BySeverity, Trend, TrendPoint } from '../../records/report-cases.ts';
import type { LoadedState } from '../../timeline/load-states.ts';
import type { EvaluatedTimeline } from '../../timeline/states.ts';
import type { OpenCases } from './cases.ts';

/** The cases that were open at one instant of a report's span. */
interface Sample {
  asOf: string;
  day: string;
  cases: OpenCases;
}

export interface TrendTally {
  /** The instants at which open cases are counted. */
  instants: string[];
  /** The cases that were open at the first of them, once every cluster has been added. */
  opening: OpenCases | null;
  /** Adds a cluster's state at one of the instants. */
  add(state: LoadedState): void;
  summarise(closing: OpenCases): Trend;
}

/**
 * Just before the span, or else the end of its first day on record, then days spread evenly up to its last. A recheck has
 * only the first. Each sample is a pass over the fleet's findings, so a large fleet has fewer.
 */
function chooseDays(
  { view, opening, days }: EvaluatedTimeline,
  coverage: CoverageSummary,
  isRecheck: boolean,
): { day: string; end: string }[] {
  const zone = (opening.policy?.policy ?? view.policy).timeZone;
  const start = { day: toDay(opening.time, zone), end: opening.time.toISOString() };
  const hasOpening = opening.clusters.some(hasSnapshot);
  const firstRead = hasOpening ? addToDay(start.day, { days: 1 }) : coverage.days.find(({ read }) => read > 0)?.day;
  const later = isRecheck || !firstRead ? [] : days.slice(0, -1).filter(({ day }) => day >= firstRead);
  const candidates = hasOpening ? [start, ...later] : later;
  const count = sum(view.clusters.map(({ snapshot }) => snapshot.grants)) > 50_000 ? 3 : 6;
  const chosen = new Set(Array.from({ length: count }, (_, at) => Math.floor((at * candidates.length) / count)));
  return candidates.filter((_, at) => chosen.has(at));
}

function countBySeverity({ day, cases }: Omit<Sample, 'asOf'>): TrendPoint {
  const open: BySeverity = { critical: 0, high: 0, medium: 0, low: 0 };
  for (const severity of cases.values()) open[severity]++;
  return { day, open };
}

function movementSince(opening: Sample, closing: OpenCases, now: BySeverity): Trend['movement'] {
  const then = countBySeverity(opening).open;
  const change = (severity: Severity): number => now[severity] - then[severity];
  return {
    since: opening.day,
    change: { critical: change('critical'), high: change('high'), medium: change('medium'), low: change('low') },
    opened: new Set(closing.keys()).difference(opening.cases).size,
    closed: new Set(opening.cases.keys()).difference(closing).size,
  };
}

export function trendTally(timeline: EvaluatedTimeline, coverage: CoverageSummary, isRecheck: boolean): TrendTally {
  const { view } = timeline;
  const days = chooseDays(timeline, coverage, isRecheck);
  const samples = days.map(({ day, end }): Sample => ({ day, asOf: end, cases: new Map() }));
  return {
    instants: samples.map(({ asOf }) => asOf),
    opening: samples[0]?.cases ?? null,
    add({ cluster, findings, policy, asOf }) {
      const triage = timeline.findings.triage(policy);
      const day = toDay(asOf, policy.policy.timeZone);
      for (const { cases } of samples.filter((sample) => sample.asOf === asOf)) {
        for (const finding of findings) {
          if (finding.closed || finding.accepted || triage.isExcepted(cluster, finding, day)) continue;
          const key = caseKey({ finding });
          if (compareSeverity(finding.severity, cases.get(key) ?? 'low') <= 0) cases.set(key, finding.severity);
        }
      }
    },
    summarise(closing) {
      if (view.clusters.length === 0) return { points: [], movement: null };
      const last = countBySeverity({ day: toDay(view.time, view.policy.timeZone), cases: closing });
      const movement = samples[0] ? movementSince(samples[0], closing, last.open) : null;
      return { points: [...samples.map(countBySeverity), last], movement };
    },
  };
}
