import type { Policy } from '../governance/policy.ts';
import type { Exception } from '../governance/register.ts';
import { toDay } from '../input/dates.ts';
import { compareText } from '../rbac/collections.ts';
import { isRun } from '../records/run-record.ts';
import type { View } from '../timeline/view.ts';
import type { Evidence } from './evidence.ts';
import { type ExceptionHistory, identityOf, registerEvents } from './model/exceptions.ts';

/** A time that ended before the ledger began is judged by its import's register, which may hold later approvals. */
export function existedBy({ seq, time, policy }: View, { approved }: Exception): boolean {
  return seq > 0 || approved <= toDay(time, policy.timeZone);
}

/** What happened to the register in a report's span, from the policies stored with the runs. */
export async function exceptionHistory({ view, opening, heading }: Evidence): Promise<ExceptionHistory> {
  const { ledger, policy } = view;
  const zone = policy.timeZone;
  const history: ExceptionHistory = { events: [], renewals: new Map() };
  let register: Exception[] | null = null;
  function moveTo(next: Exception[], at: Date | string, inSpan: boolean): void {
    // What the first register held may be far older than the ledger, so only its approval dates can tell what is new.
    const before = register ?? next.filter(({ approved }) => approved < toDay(heading.start, zone));
    for (const each of registerEvents(before, next, toDay(at, zone))) {
      const identity = identityOf(each.entry);
      const earlier = each.event === 'added' ? 0 : (history.renewals.get(identity) ?? 0);
      const renewals = earlier + Number(each.event === 'renewed');
      history.renewals.set(identity, renewals);
      const day = register === null && each.entry.approved < each.day ? each.entry.approved : each.day;
      if (inSpan) history.events.push({ ...each, day, renewals });
    }
    register = next;
  }

  // Renewals are counted from the ledger's start, unless no exception outlived the runs before the span.
  const opened = opening.seq;
  const startsEmpty =
    opened > 0 && opening.policy !== null && (await ledger.get<Policy>(opening.policy)).register.length === 0;
  if (startsEmpty) register = [];
  let hash: string | undefined;
  for await (const entry of ledger.entries(startsEmpty ? opened + 1 : 1, view.seq)) {
    if (!isRun(entry) || entry.event.policy === hash) continue;
    hash = entry.event.policy;
    moveTo((await ledger.get<Policy>(hash)).register, entry.recordedAt, entry.seq > opened);
  }
  moveTo(
    policy.register.filter((entry) => existedBy(view, entry)),
    view.time,
    true,
  );
  history.events.sort((a, b) => compareText(a.day, b.day));
  return history;
}
