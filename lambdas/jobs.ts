import type { AwsConfig } from '../shared/config/aws.ts';
import { errorMessage, InputError } from '../shared/input/errors.ts';
import type { FollowUp, RecheckRequest } from '../shared/recheck/recheck.ts';

export type ScheduledJob = 'snapshot' | 'monthly' | 'quarterly' | 'reminders' | 'sheets' | 'reclaim';

/** The input of one execution of the stack's workflow. It waits until `due`, if there is one. */
export type Job = { due?: string } & (
  | { job: ScheduledJob | 'events' }
  | ({ job: 'recheck'; by: string } & RecheckRequest)
  | ({ job: 'follow-up' } & FollowUp)
);

export function awsPartition(region: string): string {
  if (region.startsWith('cn-')) return 'aws-cn';
  return region.startsWith('us-gov-') ? 'aws-us-gov' : 'aws';
}

export function workflowArn({ name, region, account }: AwsConfig): string {
  return `arn:${awsPartition(region)}:states:${region}:${account}:stateMachine:${name}`;
}

/** An execution's name may hold no colon. */
export function nameAt(job: string, instant: string): string {
  return `${job}-${new Date(instant).toISOString().replace(/[-:]|\.\d+/g, '')}`;
}

/** Step Functions runs each name once, so a job that is started twice under one name runs once. */
export async function startJob(aws: AwsConfig, name: string, job: Job): Promise<void> {
  const { ExecutionAlreadyExists, SFNClient, StartExecutionCommand } = await import('@aws-sdk/client-sfn');
  const start = new StartExecutionCommand({ stateMachineArn: workflowArn(aws), name, input: JSON.stringify(job) });
  await new SFNClient({ region: aws.region, maxAttempts: 5 }).send(start).catch((cause: unknown) => {
    if (cause instanceof ExecutionAlreadyExists) return;
    throw new InputError(`Cannot start ${workflowArn(aws)}: ${errorMessage(cause)}`, { cause });
  });
}
