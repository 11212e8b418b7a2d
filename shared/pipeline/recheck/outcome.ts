import type { Ledger } from '../../ledger/ledger.ts';
import type { Message } from '../../mail/message.ts';
import type { Config } from '../config/config.ts';
import { alertMessages } from '../notify/alert.ts';
import { reportMessages } from '../notify/report.ts';
import { recheckReport } from '../report/recheck.ts';
import type { MadeReport } from '../report/store.ts';
import { type RecheckEntry, whenOf } from './recheck.ts';

/** A recheck's stored report and its mail. The alert goes too: to the next run, what this one found is no longer new. */
export async function recheckOutcome(
  ledger: Ledger,
  entry: RecheckEntry,
  config: Config,
  now: Date,
  toldUpTo?: number,
): Promise<{ made: MadeReport; messages: Message[] }> {
  const made = await recheckReport(ledger, entry, { since: whenOf(entry.event.since), now });
  return {
    made,
    messages: [...reportMessages(made, config), ...(await alertMessages(ledger, entry, config.mail, toldUpTo))],
  };
}
