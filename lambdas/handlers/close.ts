import { startJob } from '../../shared/pipeline/jobs.ts';
import { followUpsOf, isRecheck } from '../../shared/pipeline/recheck/recheck.ts';
import { closeRun } from '../../shared/pipeline/run/close.ts';
import type { Outcome } from '../../shared/pipeline/run/collect.ts';
import type { Run, Task } from '../../shared/pipeline/run/plan.ts';
import { openView } from '../../shared/pipeline/state/view.ts';
import { describeDoubt } from '../../shared/report/records/coverage.ts';
import { config, ledger } from '../deployed.ts';
import { WORK } from '../layout.ts';
import { count, type Execution, logger, raise, step } from '../step.ts';
import { getAllWork, getWork, listWork, runKey } from '../work-bucket.ts';

export const handler = step(async ({ id, input }: Execution) => {
  const run = await getWork<Run>(runKey(id, 'run'));
  const tasks = await getWork<Task[]>(runKey(id, 'tasks'));
  const outcomes = await getAllWork<Outcome>(await listWork(`${WORK.outcomes}/${id}`));
  const entry = await closeRun(ledger, { run, tasks }, outcomes, new Date());
  logger.info('Recorded', { run: entry.seq, head: entry.hash });

  // Coverage, not the run's results: an inbox that stays empty fails no reading, and still goes stale.
  const { coverage } = await openView(ledger, { now: new Date(), policy: async () => run.policy });
  const doubts = coverage.flatMap((cluster) => describeDoubt(cluster, config.timeZone) ?? []);
  raise('ClustersUnreadable', doubts);
  count('ClustersRead', entry.event.clusters.filter((cluster) => 'takenAt' in cluster).length);
  if (input.job === 'snapshot') count('FleetRuns', 1);

  for (const followUp of isRecheck(entry) ? followUpsOf(entry) : []) {
    await startJob(config.aws, followUp.id, { job: 'follow-up', ...followUp });
  }
  return { seq: entry.seq };
});
