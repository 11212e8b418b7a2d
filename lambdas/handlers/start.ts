import { config } from '../deployed.ts';
import { nameAt, type ScheduledJob, startJob } from '../jobs.ts';
import { step } from '../step.ts';

/** Scheduler delivers at least once and cannot name an execution, so this names it after the time that it was due. */
export const handler = step(({ job, due }: { id?: string; job: ScheduledJob; due: string }) =>
  startJob(config.aws, nameAt(job, due), { job, due }),
);
