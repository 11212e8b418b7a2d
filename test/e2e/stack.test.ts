import { createPublicKey } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { GetPublicKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { DeleteObjectCommand, ListObjectVersionsCommand } from '@aws-sdk/client-s3';
import { unzipSync } from 'fflate';
import Papa from 'papaparse';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { DECISION_HEADING, REVIEWER_HEADING } from '../../shared/review/sheet.ts';
import { bundledIn } from '../support/bundle.ts';
import { bind } from '../support/manifests.ts';
import { guardDutyFinding, recheckEvent } from '../support/stack/events.ts';
import { deployFleet, dump, READABLE } from '../support/stack/fleet.ts';
import { metricIn } from '../support/stack/lambda.ts';
import { ACCOUNT, REGION } from '../support/stack/local-stack.ts';
import { pdfText } from '../support/stack/pdf.ts';

// The tests are one story, in order, on one deployment.
const { eks, prod, analytics, stack, aws, cli, stop, s3, read, keysUnder, lockOf, entries, newMail } =
  await deployFleet();
afterAll(stop);
afterEach(() => expect(aws.gateway.denied, 'calls that the role does not allow').toEqual([]));

const called = (handler) => aws.lambda.invocations.filter((each) => each.handler === handler);
const onClusters = (names) => names.flatMap((name) => ['--cluster', name]);
const pdfOf = ({ attachments }) => pdfText(attachments[0].content);

function succeeded({ status, error, cause }) {
  expect({ status, error, cause }).toEqual({ status: 'SUCCEEDED' });
}

describe('the first scheduled snapshot', () => {
  test('runs once though its schedule fires twice', async () => {
    const { Input } = stack.ofType('Scheduler::Schedule').find(({ Properties }) => Properties.Name.endsWith('snapshot'))
      .Properties.Target;
    const event = JSON.parse(
      Input.replace('<aws.scheduler.scheduled-time>', new Date().toISOString().replace(/\.\d+/, '')),
    );
    await aws.lambda.invoke('start', event);
    await aws.lambda.invoke('start', event);
    succeeded(await aws.finished('snapshot-'));
    await aws.lambda.invoke('start', event);
    expect(called('start').map(({ failed }) => failed)).toEqual([false, false, false]);
    expect(aws.executions()).toHaveLength(1);
    expect((await entries('run')).map(({ event }) => event.trigger)).toEqual(['schedule']);
  });

  test('mails the cluster that is down and the one whose worker died, and counts them for the alarm', async () => {
    const [mail, ...more] = await newMail();
    expect(more).toEqual([]);
    expect(mail.to).toBe('ciso@example.com');
    const text = mail.text.replace(/\s+/g, ' ');
    expect(text).toMatch(/down is unreadable.*refused/i);
    expect(text).toContain('doomed is unreadable. Its worker stopped');
    expect(text).toContain('(unlisted).eu-north-1');
    const metrics = ['ClustersUnreadable', 'ClustersRead', 'FleetRuns'].map((name) => metricIn(called('close'), name));
    expect(metrics).toEqual([3, READABLE.length, 1]);
  });

  test('gives the result of the command line', async () => {
    const local = ['--store', 'local-store'];
    await cli.run(...local, 'snapshot', ...onClusters([...READABLE, 'down']));
    const timeless = (value) => JSON.parse(JSON.stringify(value).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, 'TIME'));
    for (const [field, ...query] of [
      ['clusters', 'diff', '--kept'],
      ['findings', 'findings'],
      ['subjects', 'who-can', 'get', 'secrets', '-n', 'shop'],
    ]) {
      const ask = async (...store) =>
        timeless((await cli.json(...store, ...query, ...onClusters([...READABLE, 'down'])))[field]);
      const fromStack = await ask();
      expect(JSON.stringify(fromStack)).toContain(`iam:arn:aws:iam::${ACCOUNT}:role/dev`);
      expect(fromStack).toEqual(await ask(...local));
    }
  });

  test('hands its steps nothing that names the whole fleet', () => {
    for (const { handler, event, reply } of aws.lambda.invocations) {
      const names = READABLE.filter((name) => JSON.stringify([event, reply]).includes(`"${name}"`));
      expect(names.length, handler).toBeLessThanOrEqual(handler === 'collect' ? 1 : 0);
    }
  });
});

describe('the next snapshot', () => {
  test('keeps the last good register when the one in S3 is broken, and raises the alarm', async () => {
    await aws.put('s3://policy/exceptions.yaml', '- id: [');
    Object.assign(eks, { clusters: { prod: eks.clusters.prod }, refusedRegions: [] });
    succeeded(await aws.run('by-hand', { job: 'snapshot' }));
    expect(metricIn(called('plan').slice(-1), 'PolicyProblems')).toBe(1);
    const [{ text }] = await newMail();
    expect(text).toContain('exceptions.yaml');
    expect(text.replace(/\s+/g, ' ')).toContain('no longer lists it');
    expect(text).not.toContain('(unlisted)');
    await aws.put('s3://policy/exceptions.yaml', '[]');
  });

  test('locks every file that it reuses for as long as its entry, those of the vanished cluster too', async () => {
    const [first, second] = await entries('run');
    expect(await lockOf(second.key)).toSatisfy((date) => date > Date.now() + 29 * 86_400_000);
    // Nothing changed in any cluster, so only the state of the fleet was left behind.
    const reused = Object.keys(first.files).filter((key) => !key.includes(first.state));
    expect(reused.length).toBeGreaterThan(20);
    const wanted = await lockOf(second.key);
    for (const key of reused) expect(await lockOf(key), key).toSatisfy((date) => date >= wanted);
    expect(await lockOf(`objects/${first.state}.json.gz`)).toSatisfy((date) => date < wanted);

    const { Versions } = await s3.send(new ListObjectVersionsCommand({ Bucket: 'evidence', Prefix: reused[0] }));
    const removal = new DeleteObjectCommand({ Bucket: 'evidence', Key: reused[0], VersionId: Versions[0].VersionId });
    await expect(s3.send(removal)).rejects.toThrow(/WORM/);
  });
});

describe('a recheck', () => {
  test('comes once from a burst of events, for the clusters that they name', async () => {
    await prod.create([bind('user:mallory', 'cluster-admin')]);
    const finding = guardDutyFinding({ name: 'prod', account: ACCOUNT, region: REGION });
    const events = [
      finding,
      finding,
      recheckEvent({ reason: 'INC-204', clusters: ['analytics', 'prdo'] }),
      recheckEvent({}),
    ];
    await Promise.all(events.map((event) => aws.lambda.invoke('listen', event)));
    for (const name of aws.executions()) succeeded(await aws.finished(name));

    const rechecks = (await entries('run')).map(({ event }) => event).filter(({ trigger }) => trigger === 'recheck');
    expect(rechecks.map(({ clusters }) => clusters.map(({ name }) => name))).toEqual([['prod', 'analytics']]);
    for (const words of ['GuardDuty', 'INC-204']) expect(rechecks[0].reason).toContain(words);
    expect(metricIn(aws.lambda.invocations, 'RechecksRefused')).toBe(2);
    const [report, alert] = await newMail();
    expect(await pdfOf(report)).toContain('user:mallory');
    expect(alert.text).toContain('user:mallory');
  });

  test('starts from the command line, and is followed up', async () => {
    await prod.kubectl(['delete', 'clusterrolebinding', 'user:mallory-cluster-admin']);
    const asked = ['--reason', 'Cleaned up', '--since', '1', '--cluster', 'prod', '--follow-up', '2s'];
    const { execution } = await cli.json('recheck', '--aws', ...asked);
    const finished = await aws.finished('recheck-');
    succeeded(finished);
    expect(execution).toBe(`arn:aws:states:${REGION}:${ACCOUNT}:execution:rbac-ledger:${finished.name}`);
    succeeded(await aws.finished('follow-up-'));

    const [recheck, followUp] = (await entries('run')).slice(-2);
    expect(followUp.event).toMatchObject({
      reason: `Follow-up 2s after run ${recheck.seq}: Cleaned up`,
      clusters: [{ name: 'prod' }],
    });
    const reports = (await newMail()).filter(({ attachments }) => attachments.length > 0);
    expect(reports).toHaveLength(2);
    // She is at neither end, so she can only be there as access that came and went.
    for (const report of reports) expect(await pdfOf(report)).toContain('user:mallory');
  });
});

test('reclaim deletes an expired binding, only in the cluster that opted in', async () => {
  const terms = ['--owner', 'ana@example.com', '--approver', 'ciso@example.com', '--ticket', 'OPS-1'];
  const { out, err } = await cli.run(
    'grant',
    'user:temp@example.com',
    '--role',
    'view',
    '-n',
    'shop',
    '--for',
    '1s',
    ...terms,
  );
  expect(out, err).toContain('RoleBinding');
  for (const cluster of [prod, analytics])
    await cluster.kubectl(['apply', '-f', '-'], out.replace(/(expires: .?)\d{4}/, '$12020'));
  succeeded(await aws.run('reclaim', { job: 'reclaim' }));
  const holds = async (cluster) =>
    (await cluster.kubectl(['get', 'rolebindings', '-n', 'shop', '-o', 'json'])).includes('temp@');
  expect([await holds(analytics), await holds(prod)]).toEqual([false, true]);
  const metrics = ['ReclaimRuns', 'BindingsReclaimed', 'ReclaimsFailed'];
  expect(metrics.map((name) => metricIn(called('reclaim'), name))).toEqual([1, 1, 0]);
  expect(await entries('reclaim')).toHaveLength(1);
});

describe('reminders', () => {
  test('that SES refuses raise the alarm, and go with the next run, from a register changed in S3', async () => {
    const day = (days) => new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);
    const exception = {
      id: 'EX-1',
      cluster: 'factory',
      subject: 'group:operators',
      checks: ['cluster-admin'],
      reason: 'Shifts',
    };
    const approval = { owner: 'platform', approver: 'ciso@example.com', approved: day(0), expires: day(5) };
    await aws.put('s3://policy/exceptions.yaml', JSON.stringify([{ ...exception, ...approval }]));
    const { intercept } = aws;
    aws.intercept = ({ service }) =>
      service === 'ses' && { status: 400, headers: { 'x-amzn-errortype': 'MessageRejected' }, body: '{}' };
    const refused = await aws.lambda.invoke('remind', { id: 'refused' });
    expect(refused.reply.errorType).toBe('DeliveryError');
    expect(metricIn([refused], 'DeliveriesFailed')).toBeGreaterThan(0);

    aws.intercept = intercept;
    succeeded(await aws.run('reminders', { job: 'reminders' }));
    expect((await newMail()).find(({ to }) => to === 'platform@example.com').text).toContain('EX-1');
  });
});

describe('the quarterly schedule', () => {
  const now = new Date();
  const firstMonth = now.getUTCMonth() - (now.getUTCMonth() % 3);
  const due = new Date(Date.UTC(now.getUTCFullYear(), firstMonth, 1)).toISOString();
  const during = new Date(Date.parse(due) - 10 * 86_400_000);
  const quarter = `${during.getUTCFullYear()}-Q${Math.floor(during.getUTCMonth() / 3) + 1}`;
  const sheets = [];

  test('fails where the period has no snapshot, rather than report it clean', async () => {
    expect(await aws.run('empty-month', { job: 'monthly', due })).toMatchObject({
      status: 'FAILED',
      cause: expect.stringContaining('no snapshot'),
    });
    expect(await newMail()).toEqual([]);
  });

  test('mails the report and the sheets of the quarter just ended', async () => {
    writeFileSync(
      join(stack.folder, 'old.json'),
      dump(bind('group:operators', 'cluster-admin'), bind('user:left@example.com', 'edit')),
    );
    await cli.json('snapshot', '--from', 'factory=old.json', '--taken-at', during.toISOString());
    succeeded(await aws.run('quarterly', { job: 'quarterly', due }));
    const mail = await newMail();
    const report = mail.find(({ to }) => to === 'ciso@example.com');
    expect(await pdfOf(report)).toContain('user:left@example.com');
    sheets.push(
      ...mail
        .flatMap(({ attachments }) => attachments)
        .filter(({ filename }) => filename.startsWith(`review-${quarter}`)),
    );
    expect(sheets).not.toEqual([]);

    succeeded(await aws.run('monthly', { job: 'monthly', due }));
    expect((await entries('report')).map(({ event }) => event.name).slice(-2)).toEqual([
      quarter,
      during.toISOString().slice(0, 7),
    ]);
    await newMail();
  });

  test('writes a pack that verifies by itself', async () => {
    const [key] = await keysUnder('packs/');
    expect(key).toContain(quarter);
    const files = Object.entries(unzipSync(await read(key)));
    for (const [path, bytes] of files) {
      mkdirSync(dirname(join(stack.folder, path)), { recursive: true });
      writeFileSync(join(stack.folder, path), bytes);
    }
    expect(await cli.json('verify', files[0][0].split('/')[0])).toMatchObject({ ok: true });
  });

  test('reads a returned sheet from the inbox, and tells the coordinators of a bad one once', async () => {
    const [sheet] = sheets;
    const { data, meta } = Papa.parse(Buffer.from(sheet.content).toString(), { header: true, skipEmptyLines: true });
    const filled = data.map((row) => ({ ...row, [DECISION_HEADING]: 'keep', [REVIEWER_HEADING]: 'ana@example.com' }));
    await aws.put(`s3://inbox/reviews/${sheet.filename}`, Papa.unparse(filled, { columns: meta.fields }));
    await aws.put('s3://inbox/reviews/notes.csv', 'not,a\nsheet,at all\n');
    for (const name of ['sheets-1', 'sheets-2']) succeeded(await aws.run(name, { job: 'sheets' }));
    expect(await entries('review-import')).toHaveLength(1);
    expect((await newMail()).map(({ to, text }) => [to, text.includes('notes.csv')])).toEqual([
      ['coordinator@example.com', true],
    ]);
  });
});

test('a late import from the command line is locked for as long as the last entry', async () => {
  const last = (await entries('mail')).at(-1);
  const contentOf = async (hash) => JSON.parse(gunzipSync(await read(`objects/${hash}.json.gz`))).content;
  const { late } = await contentOf(last.state);
  const [{ snapshot }] = await contentOf(late);
  for (const hash of [late, snapshot.manifest, snapshot.judgement.findings])
    expect(await lockOf(`objects/${hash}.json.gz`)).toEqual(await lockOf(last.key));
});

test('the auditor verifies the whole ledger, signed throughout, with its own role', async () => {
  const auditor = bundledIn(stack.folder, { ...aws.env, AWS_SDK_UA_APP_ID: 'auditor' });
  const { PublicKey } = await new KMSClient(aws.clientConfig).send(new GetPublicKeyCommand({ KeyId: 'alias/ledger' }));
  const key = createPublicKey({ key: Buffer.from(PublicKey), format: 'der', type: 'spki' });
  writeFileSync(join(stack.folder, 'key.pem'), key.export({ format: 'pem', type: 'spki' }));
  expect(await auditor.json('verify', '--key', 'key.pem')).toMatchObject({ ok: true, problems: [] });
  expect((await auditor.json('findings')).findings.length).toBeGreaterThan(0);
});

test('every function has run under its role, and logged only JSON', () => {
  const checked = new Set(aws.gateway.passed.flatMap(({ calls }) => calls.map(({ role }) => role)));
  for (const { Properties } of stack.ofType('Lambda::Function')) expect(checked).toContain(Properties.FunctionName);
  for (const line of aws.lambda.invocations.flatMap(({ lines }) => lines)) expect(line).toMatch(/^\{.*\}$/);
});
