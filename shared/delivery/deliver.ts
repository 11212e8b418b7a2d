import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../input/errors.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { MailClaimEvent, MailEvent } from '../records/events.ts';
import { entriesSince } from '../records/ledger-index.ts';
import type { Message } from './message.ts';
import type { Transport } from './transport.ts';

export interface Delivery {
  message: string;
  subject: string;
  to: string;
  status: 'sent' | 'already-sent' | 'failed';
  reason?: string;
}

/** What the ledger says of mail, up to an entry. */
export interface MailLog {
  seq: number;
  /** The addresses that got each message or reminder. */
  sent: Map<string, Set<string>>;
  /** Each message's last claim, and whether an outcome followed it. */
  claims: Map<string, { entry: Entry<MailClaimEvent>; settled: boolean }>;
}

/** A claim this old with no outcome is taken for that of a run that died. */
const LEASE_MS = 30_000;
const POLL_MS = 1000;

function addToLog(log: MailLog, entry: Entry): void {
  log.seq = entry.seq;
  const { event } = entry;
  if (event.kind === 'mail-claim') log.claims.set(event.message, { entry: { ...entry, event }, settled: false });
  if (event.kind !== 'mail') return;
  const claim = log.claims.get(event.message);
  if (claim?.entry.seq === event.claim) claim.settled = true;
  for (const id of [event.message, ...(event.covers ?? [])])
    log.sent.set(id, new Set([...(log.sent.get(id) ?? []), ...event.sent.map((to) => to.toLowerCase())]));
}

export async function mailLog(ledger: Ledger, since = new Date(0).toISOString()): Promise<MailLog> {
  const head = await ledger.head();
  const log: MailLog = { seq: 0, sent: new Map(), claims: new Map() };
  for await (const entry of entriesSince(ledger, head, since)) addToLog(log, entry);
  return { ...log, seq: head?.seq ?? 0 };
}

export function wasSent(log: MailLog, id: string, to: string): boolean {
  return log.sent.get(id)?.has(to.toLowerCase()) ?? false;
}

/** Claims the addresses still owed a message, or returns null if there are none. It waits out another run's claim. */
async function claim(
  ledger: Ledger,
  log: MailLog,
  { id, to }: Message,
  now: () => Date,
): Promise<Entry<MailClaimEvent> | null> {
  for (let waited = 0; ; waited += POLL_MS) {
    let busy = false;
    const claimed = await ledger.append<MailClaimEvent, null>(now(), async ({ seq, recordedAt }) => {
      for await (const entry of ledger.entries(log.seq + 1, seq - 1)) addToLog(log, entry);
      const owed = to.filter((address) => !wasSent(log, id, address));
      const last = log.claims.get(id);
      const age = last?.settled === false ? Date.parse(recordedAt) - Date.parse(last.entry.recordedAt) : LEASE_MS;
      busy = owed.length > 0 && Math.max(age, waited) < LEASE_MS;
      return busy || owed.length === 0 ? null : { event: { kind: 'mail-claim', message: id, to: owed } };
    });
    if (!busy) return claimed;
    await sleep(POLL_MS);
  }
}

async function sendClaimed(message: Message, claimed: Entry<MailClaimEvent>, transport: Transport): Promise<MailEvent> {
  const { id, subject, covers } = message;
  const event: MailEvent = { kind: 'mail', message: id, subject, claim: claimed.seq, sent: [], failed: [], covers };
  for (const to of claimed.event.to) {
    await transport.send(message, to).then(
      () => event.sent.push(to),
      (error: unknown) => event.failed.push({ to, reason: errorMessage(error) }),
    );
  }
  return event;
}

/**
 * Sends each message to each address that the ledger does not show as having had it. A failed send stops nothing: it
 * is recorded and returned, and the next call tries it again, as it does one whose outcome was never recorded.
 */
export async function deliver(
  ledger: Ledger,
  messages: Message[],
  transport: Transport,
  now: () => Date,
): Promise<Delivery[]> {
  if (messages.length === 0) return [];
  const earliest = messages.map(({ since }) => since ?? '').sort()[0];
  const log = await mailLog(ledger, earliest || undefined);
  const deliveries: Delivery[] = [];
  for (const given of messages) {
    const message = { ...given, to: [...new Map(given.to.map((to) => [to.toLowerCase(), to])).values()] };
    const claimed = await claim(ledger, log, message, now);
    const event = claimed && (await sendClaimed(message, claimed, transport));
    if (event) await ledger.append(now(), async () => ({ event }));
    for (const to of message.to) {
      const reason = event?.failed.find((each) => each.to === to)?.reason;
      const status = reason ? 'failed' : event?.sent.includes(to) ? 'sent' : 'already-sent';
      deliveries.push({ message: message.id, subject: message.subject, to, status, reason });
    }
  }
  return deliveries;
}
