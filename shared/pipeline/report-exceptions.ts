import type { Policy } from '../governance/policy.ts';
import type { Exception } from '../governance/register.ts';
import { dayOf } from '../input/dates.ts';
import { memo } from '../rbac/collections.ts';
import {
  byIdentity,
  type ExceptionEvent,
  type ExceptionHistory,
  identityOf,
  isRenewal,
  registerEvents,
} from '../report/model/exceptions.ts';
import { fleetAfter } from './fleet.ts';
import type { Evidence } from './report-evidence.ts';
import type { View } from './view.ts';

/** The entry whose policy is in force. Before anything was recorded, that is the run which imported the snapshots. */
function policyEntryOf({ seq, lastRun }: { seq: number; lastRun: number }): number {
  return seq || lastRun;
}

async function eventsIn({ view, opening, runs, heading }: Evidence): Promise<ExceptionEvent[]> {
  const { ledger, policy } = view;
  const zone = policy.timeZone;
  const events: ExceptionEvent[] = [];
  let hash = opening.policy;
  let register = hash ? (await ledger.get<Policy>(hash)).register : null;
  function moveTo(next: Exception[], day: string): void {
    // What the first register held may be far older than the ledger, so only its approval dates can tell what is new.
    const before = register ?? next.filter(({ approved }) => approved < dayOf(heading.start, zone));
    events.push(...registerEvents(before, next, day));
    register = next;
  }
  for (const { seq, recordedAt, event } of runs) {
    if (seq <= policyEntryOf(opening) || seq > policyEntryOf(view) || event.policy === hash) continue;
    hash = event.policy;
    moveTo((await ledger.get<Policy>(hash)).register, dayOf(recordedAt, zone));
  }
  moveTo(policy.register, dayOf(view.time, zone));
  return events;
}

/** Each approval carries the time of the run that first saw it, so the one before is found without reading every run. */
function renewalCounter({ ledger, head }: View): (entry: Exception) => Promise<number> {
  const registers = new Map<string, Promise<Map<string, Exception>>>();
  const registerBefore = (instant: string): Promise<Map<string, Exception>> =>
    memo(registers, instant, async () => {
      const seq = await ledger.seqAt(new Date(Date.parse(instant) - 1).toISOString(), head);
      const { policy } = await fleetAfter(ledger, seq > 0 ? await ledger.entry(seq) : null);
      return byIdentity(policy ? (await ledger.get<Policy>(policy)).register : []);
    });
  return async function count(entry): Promise<number> {
    const { recordedAt = '' } = entry;
    const was = recordedAt ? (await registerBefore(recordedAt)).get(identityOf(entry)) : undefined;
    if (!was || (was.recordedAt ?? '') >= recordedAt) return 0;
    return Number(isRenewal(was, entry)) + (await count(was));
  };
}

/** What happened to the register in a report's span, from the policies stored with its runs. */
export async function exceptionHistory(evidence: Evidence): Promise<ExceptionHistory> {
  const renewalsOf = renewalCounter(evidence.view);
  const history: ExceptionHistory = { events: [], renewals: new Map() };
  for (const event of await eventsIn(evidence))
    history.events.push({ ...event, renewals: await renewalsOf(event.entry) });
  for (const [identity, entry] of byIdentity(evidence.view.policy.register))
    history.renewals.set(identity, await renewalsOf(entry));
  return history;
}
