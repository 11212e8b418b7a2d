import type { Exception } from '../governance/register.ts';
import { addToDay, toDay } from '../input/dates.ts';
import { isEntryOf } from '../ledger/format.ts';
import { compareText } from '../rbac/collections.ts';
import type { ExceptionEvent } from '../records/report-cases.ts';
import type { EvaluatedTimeline } from './states.ts';
import { policyHistory, type Timeline } from './timeline.ts';

function isRenewal(was: Exception, now: Exception): boolean {
  return was.expires !== '' && now.expires > was.expires;
}

function approvalTerms(entry: Exception): string {
  const { clusters, subject, namespaces, checks, owner, approvers, approved, expires } = entry;
  return JSON.stringify([clusters, subject, namespaces, checks, owner, approvers, approved, expires]);
}

/** An entry with no id is called by its line, which moves as the file is edited, so it is known by what it covers. */
export function exceptionKey({ id, line, clusters, subject, namespaces, checks }: Exception): string {
  return id === `line ${line}` ? JSON.stringify([clusters, subject, namespaces, checks]) : id;
}

/** Of entries with one id, only the first is valid. */
function byKey(register: Exception[]): Map<string, Exception> {
  return new Map(register.toReversed().map((entry) => [exceptionKey(entry), entry]));
}

function compareRegisters(before: Exception[], after: Exception[], day: string): ExceptionEvent[] {
  const [old, current] = [byKey(before), byKey(after)];
  const changed = [...current].reverse().flatMap(([key, entry]): ExceptionEvent | [] => {
    const was = old.get(key);
    if (!was) return { event: 'added', day, entry };
    if (approvalTerms(was) === approvalTerms(entry)) return [];
    return { event: isRenewal(was, entry) ? 'renewed' : 'amended', day, entry, was };
  });
  const gone = [...old].reverse().filter(([key]) => !current.has(key));
  return [...changed, ...gone.map(([, entry]): ExceptionEvent => ({ event: 'withdrawn', day, entry }))];
}

function withLapse(event: ExceptionEvent): ExceptionEvent {
  const from = event.event === 'renewed' && event.was && addToDay(event.was.expires, { days: 1 });
  return from && from < event.day ? { ...event, lapse: { from, to: addToDay(event.day, { days: -1 }) } } : event;
}

/**
 * What happened to the register over a timeline, oldest first. What the first register held may
 * be far older than the ledger, so there only its approval dates can tell when an entry came.
 */
export async function registerHistory(timeline: EvaluatedTimeline): Promise<ExceptionEvent[]> {
  const { view, days, opening, zone } = timeline;
  const [firstDay = '', lastDay = ''] = [days[0]?.day, days.at(-1)?.day];
  const events: ExceptionEvent[] = [];
  let register = opening.seq > 0 ? (opening.policy?.policy.register ?? []) : undefined;
  for (const { from, policy, isFirst } of await policyHistory(timeline)) {
    const next = policy.policy.register.filter(({ approved }) => !isFirst || view.fleet.seq > 0 || approved <= lastDay);
    const before = register ?? next.filter(({ approved }) => approved < firstDay);
    for (const event of compareRegisters(before, next, toDay(from, zone))) {
      const { approved } = event.entry;
      const isDated = isFirst && event.event !== 'withdrawn' && approved >= firstDay && approved <= lastDay;
      events.push(withLapse(isDated ? { ...event, day: approved } : event));
    }
    register = next;
  }
  return events.sort((a, b) => compareText(a.day, b.day));
}

/** What happened to the register in the runs before a timeline, for counting renewals. Its days are left empty. */
export async function earlierRegisterHistory({ view: { ledger }, opening }: Timeline): Promise<ExceptionEvent[]> {
  const events: ExceptionEvent[] = [];
  let last: { hash: string; register: Exception[] } = { hash: '', register: [] };
  for await (const entry of ledger.entries(1, opening.policy?.policy.register.length ? opening.seq : 0)) {
    if (!isEntryOf(entry, 'run') || entry.event.policy === last.hash) continue;
    const { register } = await ledger.get(entry.event.policy);
    for (const event of compareRegisters(last.register, register, '')) events.push(event);
    last = { hash: entry.event.policy, register };
  }
  return events;
}

export function describeLapse({ from, to }: NonNullable<ExceptionEvent['lapse']>): string {
  return `lapsed from ${from} to ${to}`;
}
