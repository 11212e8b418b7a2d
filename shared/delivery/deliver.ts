import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../input/errors.ts';
import { type Entry, isEntryOf } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { addTo } from '../rbac/collections.ts';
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

interface MailClaim {
  entry: Entry<MailClaimEvent>;
  /** The outcome of the send has been recorded. */
  settled: boolean;
}

/** What the ledger says of mail. */
interface MailLog {
  /** `id` is that of a message or a reminder. */
  wasSent(id: string, to: string): boolean;
  lastClaim(id: string): MailClaim | undefined;
  /** Reads the entries that have been added since, up to this one. */
  readUpTo(seq: number): Promise<void>;
}

/** A run records a claim before it sends. If no outcome follows within this time, that run is taken to have died. */
const LEASE_MS = 30_000;
const POLL_MS = 1000;

export async function mailLog(ledger: Ledger, since = new Date(0).toISOString()): Promise<MailLog> {
  const sent = new Map<string, string[]>();
  const claims = new Map<string, MailClaim>();
  function add(entry: Entry): void {
    if (isEntryOf(entry, 'mail-claim')) claims.set(entry.event.message, { entry, settled: false });
    if (!isEntryOf(entry, 'mail')) return;
    const { message, covers = [] } = entry.event;
    const claim = claims.get(message);
    if (claim?.entry.seq === entry.event.claim) claim.settled = true;
    for (const id of [message, ...covers]) for (const to of entry.event.sent) addTo(sent, id, to.toLowerCase());
  }

  const head = await ledger.head();
  for await (const entry of entriesSince(ledger, head, since)) add(entry);
  let lastRead = head?.seq ?? 0;
  return {
    wasSent: (id, to) => sent.get(id)?.includes(to.toLowerCase()) ?? false,
    lastClaim: (id) => claims.get(id),
    async readUpTo(seq) {
      for await (const entry of ledger.entries(lastRead + 1, seq)) add(entry);
      lastRead = Math.max(lastRead, seq);
    },
  };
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
      await log.readUpTo(seq - 1);
      const owed = to.filter((address) => !log.wasSent(id, address));
      const last = log.lastClaim(id);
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
