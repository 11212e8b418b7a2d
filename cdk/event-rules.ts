import { type EventPattern, Rule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import type { AwsConfig } from '../shared/config/aws.ts';
import { RECHECK_EVENT } from '../shared/recheck/events.ts';

/** The events on the default bus that call for a recheck. */
export function addEventRules(
  scope: Construct,
  { rechecks }: AwsConfig,
  listen: IFunction,
  deadLetterQueue: IQueue,
): void {
  const add = (id: string, eventPattern: EventPattern): Rule =>
    new Rule(scope, id, { eventPattern, targets: [new LambdaFunction(listen, { deadLetterQueue })] });

  add('OnRecheckEvent', { detailType: [RECHECK_EVENT] });
  if (rechecks.guardDutySeverity !== 'off') {
    const severity = [{ numeric: ['>=', rechecks.guardDutySeverity] }];
    const finding = { source: ['aws.guardduty'], detailType: ['GuardDuty Finding'] };
    const resource = { eksClusterDetails: { name: [{ exists: true }] } };
    add('OnGuardDutyFinding', { ...finding, detail: { severity, resource } });
    add('OnAttackSequence', { ...finding, detail: { severity, type: [{ prefix: 'AttackSequence:EKS' }] } });
  }
  if (rechecks.newClusters) {
    add('OnClusterCreated', {
      source: ['aws.eks'],
      detailType: ['AWS API Call via CloudTrail'],
      detail: { eventName: ['CreateCluster'], errorCode: [{ exists: false }] },
    });
  }
}
