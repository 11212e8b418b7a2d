import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { aws } from '../../shared/config/aws.ts';
import { parseCall } from '../../shared/recheck/events.ts';
import { startMoto } from '../support/servers/moto.ts';
import { clusterCreated, guardDutyFinding } from '../support/stack/events.ts';
import { synthesize } from '../support/stack/template.ts';

const place = (name) => ({ name, account: '111122223333', region: 'eu-central-1' });
const changed = (event, detail) => ({ ...event, detail: { ...event.detail, ...detail } });
const finding = guardDutyFinding(place('prod'));

const EVENTS = [
  finding,
  guardDutyFinding(place('minor'), undefined, 2),
  changed(finding, { type: 'Recon:EC2/Portscan', resource: { resourceType: 'Instance' } }),
  changed(finding, { type: 'AttackSequence:EKS/CompromisedCluster', resource: { resourceType: 'AttackSequence' } }),
  clusterCreated(place('fresh')),
  changed(clusterCreated(place('refused')), { errorCode: 'AccessDenied' }),
  changed(clusterCreated(place('gone')), { eventName: 'DeleteCluster' }),
];

test("the stack's rules pass the events that call for a recheck, and no others", async () => {
  const [stack, moto] = await Promise.all([synthesize('examples/aws/rbac-ledger.yaml'), startMoto()]);
  onTestFinished(() => moto.stop().then(stack.remove));
  async function call(service, target, input) {
    const authorization = `AWS4-HMAC-SHA256 Credential=testing/20270101/us-east-1/${service}/aws4_request`;
    const headers = { authorization, 'x-amz-target': target, 'content-type': 'application/x-amz-json-1.0' };
    const reply = await fetch(moto.endpoint, { method: 'POST', headers, body: JSON.stringify(input) });
    expect(reply.status, target).toBe(200);
    return reply.json();
  }

  const { QueueUrl } = await call('sqs', 'AmazonSQS.CreateQueue', { QueueName: 'heard' });
  for (const { id: Name, Properties } of stack.ofType('Events::Rule')) {
    expect(Properties.Targets).toMatchObject([{ Arn: stack.lambda('listen').arn }]);
    await call('events', 'AWSEvents.PutRule', { Name, EventPattern: JSON.stringify(Properties.EventPattern) });
    const Targets = [{ Id: 'queue', Arn: 'arn:aws:sqs:us-east-1:123456789012:heard' }];
    await call('events', 'AWSEvents.PutTargets', { Rule: Name, Targets });
  }
  const entries = EVENTS.map((event) => ({
    Source: event.source,
    DetailType: event['detail-type'],
    Detail: JSON.stringify(event.detail),
  }));
  const documented = JSON.parse(readFileSync('examples/aws/recheck-event.json', 'utf8'));
  await call('events', 'AWSEvents.PutEvents', { Entries: [...entries, ...documented] });

  const { Messages } = await call('sqs', 'AmazonSQS.ReceiveMessage', { QueueUrl, MaxNumberOfMessages: 10 });
  const settings = aws.parse({ account: '111122223333', region: 'eu-central-1', alarms: 'ops@example.com' });
  expect(Messages.map(({ Body }) => parseCall(JSON.parse(Body), settings, 'UTC', new Date()).reason)).toEqual([
    'GuardDuty found Policy:Kubernetes/AnonymousAccessGranted on prod',
    'GuardDuty found AttackSequence:EKS/CompromisedCluster',
    'The EKS cluster fresh was created',
    'INC-204: leaked CI token',
  ]);
});
