import { isRecheck, scheduledFollowUps } from '../../shared/recheck/recheck.ts';
import { closeRun } from '../../shared/run/close.ts';
import type { Outcome } from '../../shared/run/collect.ts';
import type { Run, Task } from '../../shared/run/plan.ts';
import { coverageWarnings } from '../../shared/timeline/coverage.ts';
import { openView } from '../../shared/timeline/view.ts';
import { config, ledger } from '../deployed.ts';
import { startJob } from '../jobs.ts';
import { WORK } from '../layout.ts';
import { count, type Execution, logger, raise, step } from '../step.ts';
import { getAllWork, getWork, listWork, runKey } from '../work-bucket.ts';

export const handler = step(async ({ id, input }: Execution) => {
  const run = await getWork<Run>(runKey(id, 'run'));
  const tasks = await getWork<Task[]>(runKey(id, 'tasks'));
  const outcomes = await getAllWork<Outcome>(await listWork(`${WORK.outcomes}/${id}`));
  const entry = await closeRun(ledger, { run, tasks }, outcomes, new Date());
  logger.info('Recorded', { run: entry.seq, head: entry.hash });

  // The alarm goes by coverage, since a cluster whose inbox stays empty goes stale without any read failing.
  const { coverage } = await openView(ledger, { now: new Date(), policy: async () => run.policy });
  const warnings = coverageWarnings(coverage, config.timeZone);
  raise('ClustersUnreadable', warnings);
  count('ClustersRead', entry.event.clusters.filter((cluster) => 'takenAt' in cluster).length);
  if (input.job === 'snapshot') count('FleetRuns', 1);

  for (const followUp of isRecheck(entry) ? scheduledFollowUps(entry) : []) {
    await startJob(config.aws, followUp.id, { job: 'follow-up', ...followUp });
  }
  return { seq: entry.seq };
});
