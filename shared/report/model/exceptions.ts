import type { ExceptionStatus } from '../../governance/triage.ts';
import type { ExceptionEvent, ExceptionRow, ExceptionSummary } from '../../records/report-cases.ts';
import { exceptionKey } from '../../timeline/register.ts';

export function allExceptions({ expired, expiring, active, invalid }: ExceptionSummary): ExceptionRow[] {
  return [...expired, ...expiring, ...active, ...invalid];
}

/** `earlier` is what happened before the report's span, and counts towards each entry's renewals. */
export function summariseExceptions(
  statuses: ExceptionStatus[],
  history: { earlier: ExceptionEvent[]; during: ExceptionEvent[] },
  horizon: string,
): ExceptionSummary {
  const counts = new Map<string, number>();
  const counted = [...history.earlier, ...history.during].map((event) => {
    const key = exceptionKey(event.entry);
    const renewals = event.event === 'added' ? 0 : (counts.get(key) ?? 0) + Number(event.event === 'renewed');
    counts.set(key, renewals);
    return { ...event, renewals };
  });
  const events = counted.slice(history.earlier.length);
  const summary: ExceptionSummary = { horizon, expiring: [], expired: [], active: [], invalid: [], events };
  for (const status of statuses) {
    const { state, expires } = status;
    const running = state !== 'unused' && expires <= horizon ? 'expiring' : 'active';
    const list = state === 'invalid' || state === 'expired' ? state : running;
    summary[list].push({ ...status, renewals: counts.get(exceptionKey(status)) ?? 0 });
  }
  return summary;
}
