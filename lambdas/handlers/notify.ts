import { alertMessages } from '../../shared/alerts/alert.ts';
import type { Entry } from '../../shared/ledger/format.ts';
import { recheckOutcome } from '../../shared/recheck/outcome.ts';
import { isRecheck } from '../../shared/recheck/recheck.ts';
import type { RunEvent } from '../../shared/records/events.ts';
import { config, ledger } from '../deployed.ts';
import { WORK } from '../layout.ts';
import { send } from '../send.ts';
import { type Execution, step } from '../step.ts';
import { checkpoint } from '../work-bucket.ts';

const notified = checkpoint(WORK.told);

export const handler = step(async ({ closed }: Execution & { closed: { seq: number } }) => {
  const entry = (await ledger.entry(closed.seq)) as Entry<RunEvent>;
  const notifiedUpTo = await notified.get();
  if (isRecheck(entry)) await send((await recheckOutcome(ledger, entry, config, new Date(), notifiedUpTo)).messages);
  else await send(await alertMessages(ledger, entry, config.mail, notifiedUpTo));
  await notified.set(entry.seq);
});
