import { reviewMessages } from '../../shared/review/messages.ts';
import { startReview } from '../../shared/review/start.ts';
import { config, ledger, periodDue, STACK, todaysPolicy } from '../deployed.ts';
import { send } from '../send.ts';
import { type Execution, step } from '../step.ts';

export const handler = step(async (execution: Execution) => {
  const now = new Date();
  const start = { period: periodDue(execution), policy: await todaysPolicy(now), settings: config.reviews };
  await send(reviewMessages(await startReview(ledger, { ...start, by: STACK, now }), config));
});
