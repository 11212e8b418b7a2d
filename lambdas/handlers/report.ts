import { reportMessages } from '../../shared/pipeline/notify/report.ts';
import { periodReport } from '../../shared/pipeline/report/period.ts';
import { config, ledger, todaysPolicy } from '../deployed.ts';
import { periodOf } from '../period.ts';
import { send } from '../send.ts';
import { type Execution, logger, step } from '../step.ts';

export const handler = step(async (execution: Execution) => {
  const now = new Date();
  const made = await periodReport(ledger, periodOf(execution), { now, policy: () => todaysPolicy(now) });
  logger.info('Reported', { period: periodOf(execution), entry: made.entry?.seq });
  await send(reportMessages(made, config));
});
