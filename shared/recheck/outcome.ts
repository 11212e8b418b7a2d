import { alertMessages } from '../alerts/alert.ts';
import type { Config } from '../config/config.ts';
import type { Message } from '../delivery/message.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RunEvent } from '../records/events.ts';
import { reportMessages } from '../report/messages.ts';
import type { MadeReport } from '../report/store.ts';
import { toWhen } from './recheck.ts';
import { recheckReport } from './report.ts';

/** A recheck's stored report and its mail. The alert goes too: to the next run, what this one found is no longer new. */
export async function recheckOutcome(
  ledger: Ledger,
  entry: Entry<RunEvent>,
  config: Config,
  now: Date,
  toldUpTo?: number,
): Promise<{ made: MadeReport; messages: Message[] }> {
  const made = await recheckReport(ledger, entry, { since: toWhen(entry.event.since), now });
  return {
    made,
    messages: [...reportMessages(made, config), ...(await alertMessages(ledger, entry, config.mail, toldUpTo))],
  };
}
