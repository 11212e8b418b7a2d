import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { allows } from '../support/stack/iam.ts';
import { synthesize } from '../support/stack/template.ts';

const AWS = { account: '111122223333', region: 'eu-west-1', alarms: 'ops@example.com' };
const SMALLEST = {
  store: 's3://evidence/audit',
  signing: { kmsKey: 'alias/ledger' },
  mail: { from: 'ledger@example.com', compliance: 'ciso@example.com' },
  clusters: [{ name: 'prod', eks: { region: 'eu-west-1' } }],
  aws: AWS,
};
const reader = (account) => `arn:aws:iam::${account}:role/reader`;
const reclaiming = (cluster, entry) => ({
  clusters: [{ name: 'prod', ...cluster }],
  aws: { ...AWS, reclaim: { clusters: [{ name: 'prod', ...entry }] } },
});
const fromInbox = (...names) => ({ inbox: 's3://inbox', clusters: names.map((name) => ({ name, inbox: true })) });
const ELSEWHERE = { eks: { region: 'eu-west-1', roleArn: reader('444455556666') } };

async function stackOf(more, files?) {
  const stack = await synthesize({ ...SMALLEST, ...more }, files);
  onTestFinished(stack.remove);
  expect(stack.nagFindings).toEqual([]);
  return stack;
}

test.each([
  [{ aws: undefined }, 'aws: this section is required'],
  [{ aws: { ...AWS, account: 111122223333 } }, 'put it in quotes'],
  [{ store: 'evidence' }, 'store: write s3://BUCKET'],
  [{ store: 's3://My_Evidence' }, "not a bucket's name"],
  [{ inbox: 's3://evidence/inbox' }, 'a bucket of their own'],
  [{ exceptions: { file: 's3://evidence/exceptions.yaml' } }, 'a bucket of their own'],
  [{ exceptions: { file: 'missing.yaml' } }, 'no such file'],
  [{ signing: { keyFile: 'key.pem' } }, 'signing.kmsKey'],
  [{ mail: { ...SMALLEST.mail, smtp: { host: 'mail.example.com' } } }, 'sends through SES'],
  [{ reviews: {} }, 'Set inbox'],
  [{ aws: { ...AWS, uploaders: { prod: reader('444455556666') } } }, 'no folder prod'],
  [fromInbox('reviews'), "the dumps of reviews would be among the files of the inbox's folder reviews"],
  [fromInbox('edge/7', 'edge'), "the dumps of edge/7 would be among the files of the inbox's folder edge"],
  [{ timeout: '20m' }, 'at most 12m'],
  [{ clusters: [] }, 'nothing to read'],
  [{ clusters: [{ name: 'lab', context: 'lab' }] }, 'cannot read lab'],
  [{ clusters: [{ name: 'edge', inbox: true }] }, 'Set inbox'],
  [{ timeZone: 'Europe/Berlin', aws: { ...AWS, snapshots: { at: '02:30' } } }, 'daylight saving skips 02:30'],
  [reclaiming({ secret: 'prod' }, {}), "the reclaimer's kubeconfig"],
  [reclaiming({ secret: 'prod' }, { secret: 'prod' }), 'both the collector and the reclaimer'],
  [reclaiming({ secret: 'prod' }, { name: 'prdo', secret: 'other' }), 'no cluster is called prdo'],
  [reclaiming(ELSEWHERE, {}), 'Give the roleArn'],
  [reclaiming(ELSEWHERE, { roleArn: reader('444455556666') }), 'both the collector and the reclaimer'],
])('synth refuses %j', async (more, words) => {
  await expect(synthesize({ ...SMALLEST, ...more })).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringContaining(words),
  });
});

test('what is not asked for is not there, and local files go with the functions', async () => {
  const stack = await stackOf(
    { identity: { roster: 'people.csv' } },
    { 'people.csv': 'user,status\nana@example.com,active\n' },
  );
  for (const handler of ['reclaim', 'review', 'sheets']) expect(stack.lambda(handler)).toBeUndefined();
  expect(stack.bucket('Inbox')).toBeUndefined();
  expect(stack.ofType('Scheduler::Schedule')).toHaveLength(4);
  expect(readFileSync(join(stack.code, 'config/files/people.csv'), 'utf8')).toContain('ana@example.com');
  const mayWrite = (key) =>
    allows(stack, stack.lambda('close').Properties.Role, {
      action: 's3:PutObject',
      resource: `arn:aws:s3:::evidence/${key}`,
      context: { 's3:if-none-match': '*' },
    });
  expect([mayWrite('audit/ledger/1.json'), mayWrite('ledger/1.json')]).toEqual([true, false]);
});

test('1,000 clusters in 500 accounts, a VPC and a fiscal year fit the limits of IAM and Lambda', async () => {
  const clusters = Array.from({ length: 1000 }, (_, index) =>
    index % 2 === 0
      ? { name: `eks-${index}`, eks: { region: 'eu-west-1', roleArn: reader(100000000000 + index) } }
      : { name: `other-${index}`, secret: `rbac-ledger/collector/other-${index}` },
  );
  const vpc = { subnets: ['subnet-0123456789abcdef0'], securityGroups: ['sg-0123456789abcdef0'] };
  const retention = { days: 400, mode: 'compliance' };
  const stack = await stackOf({
    clusters,
    fiscalYearStart: 8,
    aws: { ...AWS, vpc, retention, snapshots: { at: '13:15', every: '6h' } },
  });

  const { Role, VpcConfig, Environment } = stack.lambda('collect').Properties;
  expect(JSON.stringify(stack.roleStatements(Role)).length).toBeLessThan(10_240);
  expect(JSON.stringify(Environment).length).toBeLessThan(4096);
  expect(allows(stack, Role, { action: 'sts:AssumeRole', resource: reader(100000000998) })).toBe(true);
  const secret = (name) => ({
    action: 'secretsmanager:GetSecretValue',
    resource: `arn:aws:secretsmanager:eu-west-1:111122223333:secret:${name}-a1B2c3`,
  });
  expect(allows(stack, Role, secret('rbac-ledger/collector/other-999'))).toBe(true);
  expect(allows(stack, Role, secret('rbac-ledger/reclaimer/other-999'))).toBe(false);

  expect(VpcConfig).toEqual({ SubnetIds: vpc.subnets, SecurityGroupIds: vpc.securityGroups });
  expect(stack.lambda('report').Properties.VpcConfig).toBeUndefined();
  expect(stack.bucket('Evidence').Properties.ObjectLockConfiguration.Rule.DefaultRetention).toEqual({
    Mode: 'COMPLIANCE',
    Days: 400,
  });
  expect(stack.ofType('Scheduler::Schedule').map(({ Properties }) => Properties.ScheduleExpression)).toEqual(
    expect.arrayContaining(['cron(15 1/6 * * ? *)', 'cron(0 8 1 2,5,8,11 ? *)']),
  );
});
