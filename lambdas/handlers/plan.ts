import { parseSpan } from '../../shared/input/dates.ts';
import { planRun } from '../../shared/run/plan.ts';
import { fleetTargets, selectTargets } from '../../shared/run/targets.ts';
import { config, ledger, todaysPolicy } from '../deployed.ts';
import { runOrder } from '../order.ts';
import { type Execution, logger, step } from '../step.ts';
import { putWork, runKey } from '../work-bucket.ts';

/** Returns the key of the list that the Map reads, or nothing if there is nothing to read. */
export const handler = step(async (execution: Execution): Promise<{ tasks?: string }> => {
  const now = new Date();
  const fleet = await fleetTargets(config, ledger, now);
  const order = await runOrder(execution, fleet, now);
  if (!order) return {};

  const run = {
    header: order.header,
    policy: await todaysPolicy(now),
    timeoutMs: parseSpan(config.timeout).toMillis(),
  };
  const { tasks } = await planRun(ledger, run, selectTargets(fleet, order.clusters));
  await putWork(runKey(execution.id, 'run'), run);
  await putWork(runKey(execution.id, 'tasks'), tasks);
  logger.info('Planned', { trigger: run.header.trigger, clusters: tasks.length });
  return { tasks: runKey(execution.id, 'tasks') };
});
