import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, describe, expect, test } from 'vitest';
import { allows } from '../support/stack/iam.ts';
import { synthesize } from '../support/stack/template.ts';

const EVIDENCE = 'arn:aws:s3:::example-rbac-evidence';
const INBOX = 'arn:aws:s3:::example-rbac-inbox';
const SECRETS = 'arn:aws:secretsmanager:eu-central-1:111122223333:secret:rbac-ledger';
const HANDLERS = readdirSync('lambdas/handlers').map((file) => file.replace('.ts', ''));

const stack = await synthesize('examples/aws/rbac-ledger.yaml');
afterAll(() => stack.remove());

const propertiesOf = (type) => stack.ofType(type).map(({ Properties }) => Properties);

/** The roles that may make a call, by the last word of their names. */
function whoMay(action, resource, context = { 's3:if-none-match': '*' }) {
  const roles = stack.ofType('IAM::Role').filter(({ arn }) => allows(stack, arn, { action, resource, context }));
  return roles.map(({ id, Properties }) => Properties.RoleName?.split('-').at(-1) ?? id.replace(/Role.*/, '')).sort();
}

describe('the evidence', () => {
  test('is versioned, locked, encrypted with its own key and never expires', () => {
    const { Properties } = stack.bucket('Evidence');
    expect(Properties).toMatchObject({
      VersioningConfiguration: { Status: 'Enabled' },
      ObjectLockEnabled: true,
      ObjectLockConfiguration: { Rule: { DefaultRetention: { Mode: 'GOVERNANCE', Days: 2557 } } },
      BucketEncryption: {
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: 'aws:kms' } }],
      },
    });
    expect(Properties).not.toHaveProperty('LifecycleConfiguration');
  });

  // A new logical id would make CloudFormation replace the resource.
  test.each([
    'StorageEvidence5DF572C9',
    'StorageEvidencePolicy97A9863C',
    'StorageEvidenceKeyCB84B341',
    'StorageSigningKey89E41C39',
    'StoragePolicyC7CA9886',
  ])('outlives the stack, as %s', (id) => {
    expect(stack.resources.find((resource) => resource.id === id)).toMatchObject({
      DeletionPolicy: 'RetainExceptOnCreate',
      UpdateReplacePolicy: 'Retain',
    });
  });

  test('cannot be deleted or replaced, even by an administrator', () => {
    const admin = { ...stack, roleStatements: () => [{ Effect: 'Allow', Action: '*', Resource: '*' }] };
    const may = (action, context?) =>
      allows(admin, 'admin', { action, resource: `${EVIDENCE}/ledger/1.json`, context });
    for (const action of ['DeleteObject', 'DeleteObjectVersion', 'BypassGovernanceRetention', 'PutObject'])
      expect(may(`s3:${action}`), action).toBe(false);
    expect(may('s3:PutObject', { 's3:if-none-match': '*' })).toBe(true);
  });
});

test('no bucket is public, or answers without TLS', () => {
  const admin = { ...stack, roleStatements: () => [{ Effect: 'Allow', Action: '*', Resource: '*' }] };
  for (const { arn, Properties } of stack.ofType('S3::Bucket')) {
    expect(Object.values(Properties.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    const call = { action: 's3:GetObject', resource: `${arn}/x`, context: { 'aws:SecureTransport': 'false' } };
    expect(allows(admin, 'admin', call), arn).toBe(false);
  }
});

test('the inbox is unlocked, keeps no versions and empties itself', () => {
  const { Properties } = stack.bucket('Inbox');
  expect(Properties.LifecycleConfiguration.Rules).toMatchObject([{ ExpirationInDays: 7, Status: 'Enabled' }]);
  expect(Properties).not.toHaveProperty('ObjectLockEnabled');
  expect(Properties).not.toHaveProperty('VersioningConfiguration');
});

describe('least privilege', () => {
  const APPENDERS = ['close', 'notify', 'plan', 'reclaim', 'remind', 'report', 'review', 'sheets'];

  test('each handler is a function on Node 24 with a role of its own, and no managed policy', () => {
    const functions = HANDLERS.map((handler) => stack.lambda(handler).Properties);
    expect(functions).toHaveLength(stack.ofType('Lambda::Function').length);
    expect(new Set(functions.map(({ Runtime }) => Runtime))).toEqual(new Set(['nodejs24.x']));
    expect(new Set(functions.map(({ Role }) => Role)).size).toBe(HANDLERS.length);
    expect(propertiesOf('IAM::Role').filter((role) => role.ManagedPolicyArns)).toEqual([]);
  });

  test('exactly those that may write an entry may sign one', () => {
    expect(whoMay('s3:PutObject', `${EVIDENCE}/ledger/0000000001.json`)).toEqual(APPENDERS);
    expect(whoMay('kms:Sign', propertiesOf('KMS::Alias')[0].TargetKeyId)).toEqual(APPENDERS);
  });

  test.each([
    ['s3:GetObject', `${INBOX}/factory/dump.json`, ['collect']],
    ['s3:GetObject', `${INBOX}/reviews/sheet.csv`, ['collect', 'sheets']],
    ['s3:PutObject', `${EVIDENCE}/packs/q.zip`, ['pack']],
    ['s3:PutObject', `${EVIDENCE}/documents/x.pdf`, ['notify', 'report', 'sheets']],
    [
      's3:GetObject',
      'arn:aws:s3:::example-rbac-policy/roster.csv',
      ['auditor', 'plan', 'remind', 'report', 'review', 'sheets'],
    ],
    ['s3:PutObjectRetention', `${EVIDENCE}/objects/x`, ['retain']],
    ['s3:PutObject', 'arn:aws:s3:::example-rbac-policy/exceptions.yaml', []],
    ['secretsmanager:GetSecretValue', `${SECRETS}/collector/analytics-a1B2c3`, ['collect']],
    ['secretsmanager:GetSecretValue', `${SECRETS}/reclaimer/analytics-a1B2c3`, ['reclaim']],
    ['secretsmanager:GetSecretValue', `${SECRETS}/collector/analytics-other-a1B2c3`, []],
    ['sts:AssumeRole', 'arn:aws:iam::444455556666:role/rbac-ledger-reader', ['collect', 'plan']],
    ['sts:AssumeRole', 'arn:aws:iam::444455556666:role/admin', []],
  ])('%s on %s is for %j', (action, resource, roles) => {
    expect(whoMay(action, resource)).toEqual(roles);
  });

  test('mail can only come from the configured sender', () => {
    const identity = 'arn:aws:ses:eu-central-1:111122223333:identity/example.com';
    expect(whoMay('ses:SendRawEmail', identity, { 'ses:FromAddress': 'rbac-ledger@example.com' })).toContain('report');
    expect(whoMay('ses:SendRawEmail', identity, { 'ses:FromAddress': 'ceo@example.com' })).toEqual([]);
  });

  test('the auditor only reads, and is kept out of the inbox whatever else it is given', () => {
    const auditor = 'arn:aws:iam::111122223333:role/rbac-ledger-auditor';
    const actions = stack.roleStatements(auditor).flatMap(({ Action }) => Action);
    expect(actions.filter((action) => !/:(Get|List|Decrypt)/.test(action))).toEqual([]);
    expect(whoMay('s3:GetObject', `${EVIDENCE}/packs/q.zip`)).toContain('auditor');
    const widened = { ...stack, roleStatements: () => [{ Effect: 'Allow', Action: '*', Resource: '*' }] };
    expect(allows(widened, auditor, { action: 's3:GetObject', resource: `${INBOX}/factory/dump.json` })).toBe(false);
  });
});

test('schedules run in the configured zone, and hand over the time that they were due', () => {
  const schedules = propertiesOf('Scheduler::Schedule');
  expect(
    Object.fromEntries(schedules.map((each) => [JSON.parse(each.Target.Input).job, each.ScheduleExpression])),
  ).toEqual({
    snapshot: 'cron(0 5 * * ? *)',
    reminders: 'cron(0 8 * * ? *)',
    monthly: 'cron(0 8 1 * ? *)',
    quarterly: 'cron(0 8 1 1,4,7,10 ? *)',
    sheets: 'cron(40 0/1 * * ? *)',
    reclaim: 'cron(20 0/1 * * ? *)',
  });
  for (const { ScheduleExpressionTimezone, Target } of schedules) {
    expect(ScheduleExpressionTimezone).toBe('Europe/Berlin');
    expect(Target).toMatchObject({ Arn: stack.lambda('start').arn, DeadLetterConfig: { Arn: expect.any(String) } });
    expect(JSON.parse(Target.Input).due).toBe('<aws.scheduler.scheduled-time>');
  }
});

test('the Map reads its items from S3 and writes its results there, and no failure of it skips the closing', () => {
  const { States } = JSON.parse(stack.machine.Properties.DefinitionString);
  const Bucket = stack.bucket('Work').Properties.BucketName;
  expect(States['Each cluster']).toMatchObject({
    ItemProcessor: { ProcessorConfig: { Mode: 'DISTRIBUTED' } },
    ItemReader: { Parameters: { Bucket } },
    ResultWriter: { Parameters: { Bucket } },
    ResultPath: null,
    ToleratedFailurePercentage: 99.9,
    Catch: [{ ErrorEquals: ['States.ALL'], Next: 'Close the run' }],
  });
});

test('every alarm tells someone and has its section in the docs, and silence counts as a missed run', () => {
  const alarms = propertiesOf('CloudWatch::Alarm');
  const documented = [...readFileSync('docs/alarms.md', 'utf8').matchAll(/^## ([a-z]+-[a-z]+)$/gm)].map(
    ([, id]) => `rbac-ledger-${id}`,
  );
  expect(alarms.map(({ AlarmName }) => AlarmName).sort()).toEqual(documented.sort());
  for (const { AlarmActions } of alarms) expect(AlarmActions).toEqual([stack.ofType('SNS::Topic')[0].arn]);
  expect(propertiesOf('SNS::Subscription')).toMatchObject([{ Endpoint: 'platform@example.com' }]);
  expect(alarms.find(({ AlarmName }) => AlarmName.endsWith('run-missed'))).toMatchObject({
    TreatMissingData: 'breaching',
    Period: 3600,
    EvaluationPeriods: 27,
  });
});

test('cdk-nag finds nothing, and each suppression gives its reason', () => {
  expect(stack.nagFindings).toEqual([]);
  const suppressions = stack.resources.flatMap(({ Metadata }) => Metadata?.cdk_nag?.rules_to_suppress ?? []);
  expect(new Set(suppressions.map(({ id }) => id.replace(/\[.*/, '')))).toEqual(
    new Set(['AwsSolutions-IAM5', 'AwsSolutions-L1']),
  );
  for (const { reason } of suppressions) expect(reason).toMatch(/\w+ \w+ \w+.*\.$/);
});
