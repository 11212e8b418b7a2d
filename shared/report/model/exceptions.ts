import { lastInstant, periodAt } from '../../governance/period.ts';
import { addToDay, daysBetween, toDay } from '../../input/dates.ts';
import type { Heading } from '../../records/report.ts';
import type { ExceptionRow, ExceptionSummary } from '../../records/report-cases.ts';
import { earlierRegisterHistory, exceptionKey, registerHistory } from '../../timeline/register.ts';
import type { EvaluatedTimeline } from '../../timeline/states.ts';
import type { View } from '../../timeline/view.ts';

export function allExceptions({ expired, expiring, active, invalid }: ExceptionSummary): ExceptionRow[] {
  return [...expired, ...expiring, ...active, ...invalid];
}

/** Nothing may expire unannounced between two reports, so the look ahead reaches the end of the next one's period. */
function expiryHorizon({ policy, time }: View, { type }: Heading): string {
  const usual = addToDay(toDay(time, policy.timeZone), { days: policy.exceptions.expiringDays });
  if (type === 'recheck') return usual;
  const next = periodAt(type, new Date(time.getTime() + 1), policy);
  const nextReport = toDay(lastInstant(next), policy.timeZone);
  return daysBetween(usual, nextReport) > 0 ? nextReport : usual;
}

/** Every cluster's findings must have been triaged, since that is what counts each entry's matches. */
export async function summariseExceptions(timeline: EvaluatedTimeline, heading: Heading): Promise<ExceptionSummary> {
  const horizon = expiryHorizon(timeline.view, heading);
  // A recheck may see only some clusters, so it cannot call an exception unused, and keeps to those that it met.
  const statuses = timeline.findings.exceptions().filter(({ matches }) => !heading.recheck || matches > 0);
  // What happened before the report's span is not listed, but counts towards each entry's renewals.
  const earlier = await earlierRegisterHistory(timeline);
  const counts = new Map<string, number>();
  const counted = [...earlier, ...(await registerHistory(timeline))].map((event) => {
    const key = exceptionKey(event.entry);
    const renewals = event.event === 'added' ? 0 : (counts.get(key) ?? 0) + Number(event.event === 'renewed');
    counts.set(key, renewals);
    return { ...event, renewals };
  });
  const events = counted.slice(earlier.length);
  const summary: ExceptionSummary = { horizon, expiring: [], expired: [], active: [], invalid: [], events };
  for (const status of statuses) {
    const { state, expires } = status;
    const running = state !== 'unused' && expires <= horizon ? 'expiring' : 'active';
    const list = state === 'invalid' || state === 'expired' ? state : running;
    summary[list].push({ ...status, renewals: counts.get(exceptionKey(status)) ?? 0 });
  }
  return summary;
}
