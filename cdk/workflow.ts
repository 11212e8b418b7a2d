import { Duration, Validations } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke, type LambdaInvokeProps } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import { Construct } from 'constructs';
import type { Job } from '../lambdas/jobs.ts';
import { WORK } from '../lambdas/layout.ts';
import type { AwsConfig } from '../shared/config/aws.ts';
import type { Functions } from './functions.ts';
import { logGroup } from './handler-function.ts';

const { Condition, JsonPath } = sfn;

function isJob(...jobs: Job['job'][]): sfn.Condition {
  return Condition.or(...jobs.map((job) => Condition.stringEquals('$.input.job', job)));
}

/** Every job of the stack, so that all share one name space, one history and one alarm. */
export class Workflow extends Construct {
  readonly machine: sfn.StateMachine;

  constructor(scope: Construct, aws: AwsConfig, functions: Functions, work: IBucket) {
    super(scope, 'Workflow');
    const { report, remind, pack, review, sheets, reclaim } = functions;
    const end = new sfn.Choice(this, 'Did a step fail?')
      .when(
        Condition.isPresent('$.error'),
        new sfn.Fail(this, 'Failed', {
          error: 'StepFailed',
          causePath: JsonPath.jsonToString(JsonPath.objectAt('$.error')),
        }),
      )
      .otherwise(new sfn.Succeed(this, 'Done'));
    const retain = this.task('Extend retention', functions.retain);
    retain.next(end);

    const job = new sfn.Choice(this, 'Which job?')
      .when(isJob('snapshot', 'recheck', 'events', 'follow-up'), this.run(aws, functions, work, retain))
      .when(isJob('monthly'), this.inTurn({ 'Report the month': report }, retain))
      .when(
        isJob('quarterly'),
        this.inTurn({ 'Start the review': review, 'Report the quarter': report, 'Write the pack': pack }, retain),
      )
      .when(isJob('reminders'), this.inTurn({ Remind: remind }, retain))
      .otherwise(new sfn.Fail(this, 'Unknown job', { error: 'UnknownJob', cause: 'See docs/stack.md for the jobs.' }));
    if (sheets) job.when(isJob('sheets'), this.inTurn({ 'Read returned sheets': sheets }, retain));
    if (reclaim) job.when(isJob('reclaim'), this.inTurn({ Reclaim: reclaim }, retain));

    const wait = new sfn.Wait(this, 'Wait until due', { time: sfn.WaitTime.timestampPath('$.input.due') });
    const begin = new sfn.Pass(this, 'Begin', {
      parameters: { id: JsonPath.executionName, startedAt: JsonPath.executionStartTime, input: JsonPath.objectAt('$') },
    }).next(new sfn.Choice(this, 'Due later?').when(Condition.isPresent('$.input.due'), wait.next(job)).otherwise(job));

    this.machine = new sfn.StateMachine(this, 'Machine', {
      stateMachineName: aws.name,
      definitionBody: sfn.DefinitionBody.fromChainable(begin),
      logs: { destination: logGroup(this, `/aws/vendedlogs/states/${aws.name}`), level: sfn.LogLevel.ALL },
      tracingEnabled: true,
    });
    Validations.of(this.machine).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason:
        "CDK's own grants: log delivery and X-Ray take no resource, and the rest cover the versions of these " +
        "functions, this machine's child executions and the keys of the work bucket.",
    });
  }

  /** Every step can be repeated without harm. */
  private task(name: string, lambdaFunction: IFunction, props?: Partial<LambdaInvokeProps>): LambdaInvoke {
    const task = new LambdaInvoke(this, name, {
      lambdaFunction,
      payloadResponseOnly: true,
      resultPath: JsonPath.DISCARD,
      retryOnServiceExceptions: false,
      ...props,
    });
    const backoff = {
      interval: Duration.seconds(2),
      maxDelay: Duration.minutes(2),
      jitterStrategy: sfn.JitterType.FULL,
    };
    task.addRetry({ errors: ['Lambda.TooManyRequestsException'], maxAttempts: 20, ...backoff });
    task.addRetry({ errors: ['InputError'], maxAttempts: 0 });
    task.addRetry({ errors: ['DeliveryError'], maxAttempts: 3, interval: Duration.minutes(2), backoffRate: 5 });
    return task.addRetry({ maxAttempts: 2, interval: Duration.seconds(3), backoffRate: 4 }) as LambdaInvoke;
  }

  /** A step that fails does not keep the next from running. The execution fails at its end. */
  private inTurn(steps: Record<string, IFunction | undefined>, last: sfn.State): sfn.State {
    return Object.entries(steps).reduceRight((next, [name, lambda]) => {
      if (!lambda) return next;
      const task = this.task(name, lambda).addCatch(next, { resultPath: '$.error' });
      task.next(next);
      return task;
    }, last);
  }

  private run(aws: AwsConfig, functions: Functions, work: IBucket, retain: sfn.State): sfn.IChainable {
    const close = this.task('Close the run', functions.close, { resultPath: '$.closed' });
    close.next(this.inTurn({ Notify: functions.notify }, retain));

    // The close step records a cluster whose worker crashed as unreadable, since it finds no outcome for it.
    const collect = this.task('Collect', functions.collect, { resultPath: '$' });
    collect.addCatch(new sfn.Pass(this, 'Worker lost', { result: sfn.Result.fromObject({ status: 'lost' }) }));
    const map = new sfn.DistributedMap(this, 'Each cluster', {
      itemReader: new sfn.S3JsonItemReader({ bucket: work, key: JsonPath.stringAt('$.plan.tasks') }),
      itemSelector: { id: JsonPath.stringAt('$.id'), 'index.$': '$$.Map.Item.Index', 'task.$': '$$.Map.Item.Value' },
      // Without a writer, the results of all workers come back as one payload.
      resultWriterV2: new sfn.ResultWriterV2({ bucket: work, prefix: WORK.maps }),
      resultPath: JsonPath.DISCARD,
      maxConcurrency: aws.concurrency,
      // One child that breaks must not stop the rest. If all do, the fault is in the stack, and the execution fails.
      toleratedFailurePercentage: 99.9,
    });
    map.itemProcessor(collect).addCatch(close, { resultPath: '$.error' }).next(close);

    const any = new sfn.Choice(this, 'Anything to read?')
      .when(Condition.isPresent('$.plan.tasks'), map)
      .otherwise(retain);
    return this.task('Plan', functions.plan, { resultPath: '$.plan' }).next(any);
  }
}
