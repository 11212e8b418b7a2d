import { Duration, TimeZone, Validations } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { ContextAttribute, Schedule, ScheduleExpression, ScheduleTargetInput } from 'aws-cdk-lib/aws-scheduler';
import { LambdaInvoke } from 'aws-cdk-lib/aws-scheduler-targets';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import type { ScheduledJob } from '../lambdas/jobs.ts';
import type { StackConfig } from '../lambdas/layout.ts';
import { parseSpan } from '../shared/input/dates.ts';

/** The minute and hour fields for a time of day, and for each later time at an interval that divides the day. */
function cronTime(at: string, every = '1d'): string {
  const [hour = 0, minute] = at.split(':').map(Number);
  const hours = parseSpan(every).as('hours');
  return `${minute} ${hours === 24 ? hour : `${hour % hours}/${hours}`}`;
}

function cronExpressions({ aws, fiscalYearStart, reviews }: StackConfig): Partial<Record<ScheduledJob, string>> {
  const quarterStarts = [0, 3, 6, 9].map((months) => ((fiscalYearStart - 1) % 3) + 1 + months);
  return {
    snapshot: `${cronTime(aws.snapshots.at, aws.snapshots.every)} * * ? *`,
    reminders: `${cronTime(aws.mailAt)} * * ? *`,
    monthly: `${cronTime(aws.mailAt)} 1 * ? *`,
    quarterly: `${cronTime(aws.mailAt)} 1 ${quarterStarts.join(',')} ? *`,
    ...(reviews && { sheets: `${cronTime('00:40', '1h')} * * ? *` }),
    ...(aws.reclaim && { reclaim: `${cronTime('12:20', aws.reclaim.every)} * * ? *` }),
  };
}

export function addSchedules(scope: Construct, config: StackConfig, start: IFunction, deadLetterQueue: IQueue): void {
  const conditions = { StringEquals: { 'aws:SourceAccount': config.aws.account } };
  const role = new Role(scope, 'SchedulerRole', {
    assumedBy: new ServicePrincipal('scheduler.amazonaws.com', { conditions }),
  });
  Validations.of(role).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason: "CDK's grant covers the versions of the one function.",
  });
  for (const [job, cron] of Object.entries(cronExpressions(config))) {
    new Schedule(scope, `Schedule-${job}`, {
      scheduleName: `${config.aws.name}-${job}`,
      schedule: ScheduleExpression.expression(`cron(${cron})`, TimeZone.of(config.timeZone)),
      target: new LambdaInvoke(start, {
        role,
        input: ScheduleTargetInput.fromObject({ job, due: ContextAttribute.scheduledTime }),
        maxEventAge: Duration.hours(2),
        deadLetterQueue,
      }),
    });
  }
}
