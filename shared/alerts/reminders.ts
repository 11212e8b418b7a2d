import type { MailConfig } from '../config/mail.ts';
import { mailLog } from '../delivery/deliver.ts';
import type { Message } from '../delivery/message.ts';
import { paragraph, under } from '../documents/blocks.ts';
import { type EmailContent, renderEmail } from '../documents/email.tsx';
import { table } from '../documents/table.ts';
import { ownerAddresses, ownerName } from '../governance/owners.ts';
import type { ExceptionStatus } from '../governance/triage.ts';
import { resolveIdentities } from '../identity/identities.ts';
import { addToDay, startOfDay, toDay } from '../input/dates.ts';
import { sha256 } from '../ledger/format.ts';
import { temporaryGrantsIn } from '../queries/temporary.ts';
import { compareText } from '../rbac/collections.ts';
import { formatCount, joinPresent } from '../rbac/describe.ts';
import { EXPIRY_COLUMNS, type ExpiringItem, expiringException, expiringGrant } from '../report/sections/cells.ts';
import { findingsIn, readRegister } from '../timeline/findings.ts';
import { exceptionKey } from '../timeline/register.ts';
import type { View } from '../timeline/view.ts';

const DAYS_AHEAD = [1, 7, 30];

interface Reminder extends ExpiringItem {
  ended: boolean;
  /** Names the thing, its expiry and the stage, so that each stage is sent once and a renewal starts afresh. */
  key: string;
  /** The day on which this stage began. */
  dueFrom: string;
}

/** Only the latest stage is due: after missed days, one reminder makes up for those before it. */
function dueReminder(item: ExpiringItem, identity: unknown[], ended: boolean): Reminder[] {
  const stage = ended ? 0 : DAYS_AHEAD.find((days) => item.daysLeft !== null && item.daysLeft <= days);
  if (stage === undefined) return [];
  const key = `${sha256(JSON.stringify(identity)).slice(0, 16)}/${item.day}/${ended ? 'expired' : `${stage}d`}`;
  return [{ ...item, ended, key, dueFrom: addToDay(item.day, { days: -stage }) }];
}

/** Unused entries get no reminder. Finding out which are unused reads every finding, so it is done only if one is due. */
async function exceptionReminders(view: View): Promise<Reminder[]> {
  const findings = await findingsIn(view);
  const remind = (entry: ExceptionStatus): Reminder[] =>
    entry.state === 'invalid'
      ? []
      : dueReminder(expiringException(entry), [exceptionKey(entry)], entry.state === 'expired');
  const register = findings.exceptions().some((entry) => remind(entry).length > 0) ? await readRegister(findings) : [];
  return register.filter(({ state }) => state !== 'unused').flatMap(remind);
}

async function dueReminders(view: View): Promise<Reminder[]> {
  const exceptions = await exceptionReminders(view);
  const grants = (await temporaryGrantsIn(view)).flatMap((grant) => {
    const { cluster, namespace, binding, subject, expires, state } = grant;
    const item = expiringGrant(grant, view.policy.timeZone);
    return dueReminder(item, [cluster, namespace, binding, subject, expires], state === 'overdue');
  });
  return [...exceptions, ...grants].sort((a, b) => compareText(a.day, b.day));
}

/** `forwarded`: the owner cannot be reached, so this goes to compliance. */
function reminderEmail(owner: string, due: Reminder[], forwarded: boolean): EmailContent {
  const ended = due.filter((each) => each.ended);
  const ending = due.filter((each) => !each.ended);
  const soonest = ending[0]?.daysLeft ?? 0;
  const when = soonest === 0 ? 'today' : `in ${formatCount(soonest, 'day')}`;
  const counts = [
    ended.length > 0 && `${ended.length} expired`,
    ending.length > 0 && `${ending.length} expiring${ending.length > 1 ? ', the first' : ''} ${when}`,
  ];
  const subject = `Kubernetes exceptions and temporary access of ${owner}: ${joinPresent(counts, ', ')}`;
  return renderEmail(subject, `Expiring access, for ${owner}`, [
    forwarded &&
      paragraph(`This comes to you because ${owner} has no address, or has left. Please find an owner.`, 'high'),
    under('Expired', table(ended, EXPIRY_COLUMNS)),
    under('About to expire', table(ending, EXPIRY_COLUMNS)),
    'Once an exception has expired, what it covered is to be fixed at once. Remove the access and the entry, or have it ' +
      'approved again: "rbac-ledger exceptions renew" drafts the renewal. A temporary grant stays until its binding is deleted.',
  ]);
}

/**
 * One digest for each owner, of the reminders that are due in today's view and that the ledger does not show as sent.
 * Compliance gets the digest of an owner who has no address, or has left.
 */
export async function reminderMessages(
  view: View,
  mail: Pick<MailConfig, 'compliance'> | undefined,
): Promise<Message[]> {
  const { teams, timeZone, checks } = view.policy;
  const due = await dueReminders(view);
  const [earliest] = due.map(({ dueFrom }) => dueFrom).sort();
  if (!earliest) return [];
  const since = startOfDay(earliest, timeZone).toISOString();
  const log = await mailLog(view.ledger, since);
  const { findPerson } = resolveIdentities(checks.roster);
  return [...Map.groupBy(due, ({ owner }) => ownerName(teams, owner))].flatMap(([owner, own]) => {
    const reachable = ownerAddresses(teams, owner).filter((address) => !findPerson(address)?.left);
    const addresses = reachable.length > 0 ? reachable : (mail?.compliance ?? []);
    // One of a team's addresses may have missed a digest that the others had.
    const owedTo = (to: string): Reminder[] => own.filter(({ key }) => !log.wasSent(key, to));
    const owedKeys = (to: string): string[] => owedTo(to).map(({ key }) => key);
    const alike = addresses.length > 0 ? [...Map.groupBy(addresses, (to) => owedKeys(to).join()).values()] : [[]];
    return alike.flatMap((to: string[]): Message | [] => {
      const covers = owedKeys(to[0] ?? '');
      if (covers.length === 0) return [];
      const id = `${toDay(view.time, timeZone)}-reminder-${sha256(covers.join()).slice(0, 8)}-${owner}`;
      const content = reminderEmail(owner, owedTo(to[0] ?? ''), reachable.length === 0);
      return { id, to, ...content, attachments: [], since, covers };
    });
  });
}
