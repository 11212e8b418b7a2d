import { posix } from 'node:path';
import type { Message } from '../../shared/delivery/message.ts';
import { importSheets } from '../../shared/review/import.ts';
import { refusalMessages } from '../../shared/review/messages.ts';
import { settledSheets } from '../../shared/review/routing.ts';
import { listInbox } from '../../shared/sources/aws/inbox.ts';
import { startDeadline } from '../../shared/sources/deadline.ts';
import { config, ledger, STACK, todaysPolicy } from '../deployed.ts';
import { SHEETS } from '../layout.ts';
import { send } from '../send.ts';
import { logger, step } from '../step.ts';

const FOLDER = `${config.inbox?.replace(/\/+$/, '')}/${SHEETS}`;

/** One at a time and oldest first, so that a corrected sheet replaces the one before. */
export const handler = step(async () => {
  using deadline = startDeadline(10 * 60_000);
  const refusals: Message[] = [];
  const dropped = await listInbox(FOLDER, deadline);
  if (dropped.length === 0) return;
  const [isSettled, policy] = [await settledSheets(ledger, new Date()), await todaysPolicy(new Date())];
  for (const { key, modified, read } of dropped) {
    const file = { name: posix.basename(key), bytes: await read() };
    if (isSettled(file.bytes)) continue;
    const since = new Date(modified).toISOString();
    for (const outcome of await importSheets(ledger, [file], { policy, by: STACK, now: new Date() })) {
      logger.info('Read a sheet', { key, recorded: outcome.recorded, refused: outcome.refused.length });
      refusals.push(...refusalMessages(file, outcome, config).map((message) => ({ ...message, since })));
    }
  }
  await send(refusals);
});
