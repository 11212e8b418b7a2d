import { reportMessages } from '../../shared/report/messages.ts';
import { periodReport } from '../../shared/report/period.ts';
import { config, ledger, periodDue, todaysPolicy } from '../deployed.ts';
import { send } from '../send.ts';
import { type Execution, logger, step } from '../step.ts';

export const handler = step(async (execution: Execution) => {
  const now = new Date();
  const made = await periodReport(ledger, periodDue(execution), { now, policy: () => todaysPolicy(now) });
  logger.info('Reported', { period: periodDue(execution), entry: made.entry?.seq });
  await send(reportMessages(made, config));
});
