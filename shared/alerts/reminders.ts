import type { MailConfig } from '../config/mail.ts';
import { mailLog, wasSent } from '../delivery/deliver.ts';
import type { Message } from '../delivery/message.ts';
import { ownerAddresses, ownerName } from '../governance/owners.ts';
import type { ExceptionStatus } from '../governance/triage.ts';
import { resolveIdentities } from '../identity/identities.ts';
import { addToDay, startOfDay, toDay } from '../input/dates.ts';
import { sha256 } from '../ledger/format.ts';
import { temporaryGrantsIn } from '../queries/temporary.ts';
import { compareText, groupBy } from '../rbac/collections.ts';
import { type ExpiringItem, expiringException, expiringGrant } from '../report/sections/cells.ts';
import { findingsIn, readRegister } from '../timeline/findings.ts';
import { exceptionKey } from '../timeline/register.ts';
import type { View } from '../timeline/view.ts';
import { reminderEmail } from './emails.ts';

const DAYS_AHEAD = [1, 7, 30];

interface Reminder extends ExpiringItem {
  ended: boolean;
  /** Names the thing, its expiry and the stage, so that each stage is sent once and a renewal starts afresh. */
  key: string;
  /** The day on which this stage began. */
  dueFrom: string;
}

/** Only the latest stage is due: after missed days, one reminder makes up for those before it. */
function reminderOf(lapse: ExpiringItem, identity: unknown[], ended: boolean): Reminder[] {
  const stage = ended ? 0 : DAYS_AHEAD.find((days) => lapse.daysLeft !== null && lapse.daysLeft <= days);
  if (stage === undefined) return [];
  const key = `${sha256(JSON.stringify(identity)).slice(0, 16)}/${lapse.day}/${ended ? 'expired' : `${stage}d`}`;
  return [{ ...lapse, ended, key, dueFrom: addToDay(lapse.day, { days: -stage }) }];
}

/** An entry that covers nothing is not about to expire. Learning that takes every finding, so it waits until one is due. */
async function exceptionReminders(view: View): Promise<Reminder[]> {
  const findings = await findingsIn(view);
  const remind = (entry: ExceptionStatus): Reminder[] =>
    entry.state === 'invalid'
      ? []
      : reminderOf(expiringException(entry), [exceptionKey(entry)], entry.state === 'expired');
  const register = findings.exceptions().some((entry) => remind(entry).length > 0) ? await readRegister(findings) : [];
  return register.filter(({ state }) => state !== 'unused').flatMap(remind);
}

async function remindersIn(view: View): Promise<Reminder[]> {
  const exceptions = await exceptionReminders(view);
  const grants = (await temporaryGrantsIn(view)).flatMap((grant) => {
    const { cluster, namespace, binding, subject, expires, state } = grant;
    const lapse = expiringGrant(grant, view.policy.timeZone);
    return reminderOf(lapse, [cluster, namespace, binding, subject, expires], state === 'overdue');
  });
  return [...exceptions, ...grants].sort((a, b) => compareText(a.day, b.day));
}

/**
 * One digest for each owner, of the reminders that are due in today's view and that the ledger does not show as sent.
 * An owner with no address, or who has left, is stood in for by compliance.
 */
export async function reminderMessages(
  view: View,
  mail: Pick<MailConfig, 'compliance'> | undefined,
): Promise<Message[]> {
  const { teams, timeZone, checks } = view.policy;
  const due = await remindersIn(view);
  const [earliest] = due.map(({ dueFrom }) => dueFrom).sort();
  if (!earliest) return [];
  const since = startOfDay(earliest, timeZone).toISOString();
  const log = await mailLog(view.ledger, since);
  const { findPerson } = resolveIdentities(checks.roster);
  return [...groupBy(due, ({ owner }) => ownerName(teams, owner))].flatMap(([owner, own]) => {
    const reachable = ownerAddresses(teams, owner).filter((address) => !findPerson(address)?.left);
    const addresses = reachable.length > 0 ? reachable : (mail?.compliance ?? []);
    // One of a team's addresses may have missed a digest that the others had.
    const owedTo = (to: string): Reminder[] => own.filter(({ key }) => !wasSent(log, key, to));
    const alike = [
      ...groupBy(addresses, (to) =>
        owedTo(to)
          .map(({ key }) => key)
          .join(),
      ).values(),
    ];
    return (alike.length > 0 ? alike : [[]]).flatMap((to: string[]): Message[] => {
      const owed = owedTo(to[0] ?? '');
      if (owed.length === 0) return [];
      const covers = owed.map(({ key }) => key);
      const id = `${toDay(view.time, timeZone)}-reminder-${sha256(covers.join()).slice(0, 8)}-${owner}`;
      const [ended, ending] = [owed.filter((each) => each.ended), owed.filter((each) => !each.ended)];
      return [
        { id, to, ...reminderEmail(owner, ended, ending, reachable.length === 0), attachments: [], since, covers },
      ];
    });
  });
}
