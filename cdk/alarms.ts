import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { Alarm, ComparisonOperator, type IMetric, Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Key } from 'aws-cdk-lib/aws-kms';
import { ConfigurationSet, EmailSendingEvent, EventDestination } from 'aws-cdk-lib/aws-ses';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { ownConfigurationSet, type StackConfig } from '../lambdas/layout.ts';
import { type Metric as MetricName, NAMESPACE } from '../lambdas/metrics.ts';
import { parseSpan } from '../shared/input/dates.ts';

/** Covers the hour that daylight saving adds, and a run that takes longer than the one before. */
const SLACK_HOURS = 3;

export class Alarms extends Construct {
  readonly topic: Topic;
  private readonly name: string;

  constructor(scope: Construct, config: StackConfig, machine: StateMachine, deadLetters: IQueue) {
    super(scope, 'Alarms');
    const { aws } = config;
    this.name = aws.name;
    this.topic = this.addTopic(config);

    this.onAny('run-failed', machine.metricFailed(), 'An execution of the workflow failed.');
    this.onAny(
      'start-failed',
      deadLetters.metricApproximateNumberOfMessagesVisible(),
      'A schedule or event started nothing.',
    );
    this.onAny('cluster-unreadable', this.metric('ClustersUnreadable'), 'A cluster is unreadable or stale.');
    this.onAny('delivery-failed', this.metric('DeliveriesFailed'), 'SES did not take a message.');
    this.onAny(
      'policy-problem',
      this.metric('PolicyProblems'),
      'The register, roster or justifications cannot be read.',
    );
    this.onAny(
      'recheck-refused',
      this.metric('RechecksRefused'),
      'An event was malformed, or named a cluster outside the fleet.',
    );
    if (aws.reclaim) {
      this.onAny('reclaim-failed', this.metric('ReclaimsFailed'), 'An expired binding may still be there.');
      this.onNone('reclaim-missed', 'ReclaimRuns', aws.reclaim.every, 'Expired bindings are not being looked for.');
    }
    this.onNone('run-missed', 'FleetRuns', aws.snapshots.every, 'No snapshot of the fleet was recorded in time.');
    this.onNone('reminders-missed', 'ReminderRuns', '1d', 'The daily reminders did not run.');
  }

  private addTopic(config: StackConfig): Topic {
    // The AWS-managed key for SNS does not let CloudWatch or SES publish, so the topic has its own.
    const masterKey = new Key(this, 'Key', { enableKeyRotation: true, removalPolicy: RemovalPolicy.DESTROY });
    const topic = new Topic(this, 'Topic', { topicName: `${this.name}-alarms`, masterKey, enforceSSL: true });
    const principals = ['cloudwatch', 'ses'].map((service) => new ServicePrincipal(`${service}.amazonaws.com`));
    const conditions = { StringEquals: { 'aws:SourceAccount': config.aws.account } };
    masterKey.addToResourcePolicy(
      new PolicyStatement({ principals, actions: ['kms:GenerateDataKey*', 'kms:Decrypt'], resources: ['*'] }),
    );
    topic.addToResourcePolicy(
      new PolicyStatement({ principals, actions: ['sns:Publish'], resources: [topic.topicArn], conditions }),
    );
    for (const address of new Set(config.aws.alarms)) topic.addSubscription(new EmailSubscription(address));

    // SES can accept a message and bounce it much later, so bounces go to the alarm topic.
    const configurationSetName = ownConfigurationSet(config);
    if (configurationSetName) {
      new ConfigurationSet(this, 'Mail', { configurationSetName }).addEventDestination('Bounces', {
        destination: EventDestination.snsTopic(topic),
        events: [EmailSendingEvent.BOUNCE, EmailSendingEvent.REJECT, EmailSendingEvent.COMPLAINT],
      });
    }
    return topic;
  }

  private metric(metricName: MetricName, period = Duration.minutes(5)): Metric {
    return new Metric({
      namespace: NAMESPACE,
      metricName,
      dimensionsMap: { service: this.name },
      statistic: 'Sum',
      period,
    });
  }

  private add(id: string, meaning: string, props: Omit<ConstructorParameters<typeof Alarm>[2], 'threshold'>): void {
    const alarmDescription = `${meaning} See "${id}" in docs/alarms.md of rbac-ledger.`;
    const alarm = new Alarm(this, id, { alarmName: `${this.name}-${id}`, alarmDescription, threshold: 1, ...props });
    alarm.addAlarmAction(new SnsAction(this.topic));
  }

  /** Fires on any count above zero, and returns to OK by itself, so that the next failure notifies again. */
  private onAny(id: string, metric: IMetric, meaning: string): void {
    this.add(id, meaning, { metric, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING });
  }

  private onNone(id: string, name: MetricName, every: string, meaning: string): void {
    this.add(id, meaning, {
      metric: this.metric(name, Duration.hours(1)),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: parseSpan(every).as('hours') + SLACK_HOURS,
      treatMissingData: TreatMissingData.BREACHING,
    });
  }
}
