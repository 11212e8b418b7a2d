import { describe, expect, test } from 'vitest';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

const BACKUP = 'serviceaccount:velero/velero';
const ENTRY = {
  id: 'EX-7',
  cluster: 'prod-*',
  subject: BACKUP,
  namespace: 'shop',
  checks: ['secrets-read'],
  owner: 'backup@example.com',
  approver: 'ciso@example.com',
  approved: '2026-11-02',
  reason: 'Nightly backup',
  expires: '2027-03-31',
};
const reading = (...rules) => ({ 'prod-eu': [clusterRole('backup', ...rules), bind(BACKUP, 'backup', 'shop')] });
const GET = allow('get', 'core', 'secrets');

async function registered(entries, config = {}, clusters = reading(GET)) {
  const project = newProject({ ...config, exceptions: { file: 'register.yaml', ...config.exceptions } });
  project.write('register.yaml', []);
  project.write(
    'roster.csv',
    'user,aliases,groups,left\nciso@example.com,boss@example.com,security,no\nold@example.com,,,yes',
  );
  await project.snapshot(clusters);
  project.write(
    'register.yaml',
    entries.map((entry) => ({ ...ENTRY, ...entry })),
  );
  return project;
}
const statuses = async (project, ...args) =>
  (await project.json('findings', ...args)).findings.map(({ check, status }) => `${check} ${status}`).sort();
const standings = async (project) => (await project.json('exceptions')).exceptions;

test('an entry is active, then expiring, holds to the end of its last day in the time zone, and then is expired', async () => {
  const project = await registered([{}], { timeZone: 'America/New_York' });
  const at = async (instant) => [(await standings(project.at(instant)))[0].state, ...(await statuses(project))];
  expect(await at('2027-02-28T12:00:00Z')).toEqual(['active', 'secrets-read excepted']);
  expect(await at('2027-03-01T12:00:00Z')).toEqual(['expiring', 'secrets-read excepted']);
  expect(await at('2027-04-01T03:59:00Z')).toEqual(['expiring', 'secrets-read excepted']);
  expect(await at('2027-04-01T04:00:00Z')).toEqual(['expired', 'secrets-read fix-now']);
});

test.each([{ cluster: 'dev' }, { subject: 'user:velero' }, { namespace: undefined }, { checks: ['secrets-write'] }])(
  'with %j it is unused',
  async (change) => {
    const project = await registered([change]);
    expect([(await standings(project))[0].state, ...(await statuses(project))]).toEqual([
      'unused',
      'secrets-read fix-by',
    ]);
  },
);

test('a pattern for namespaces does not cover the cluster-wide finding', async () => {
  const project = await registered(
    [{ namespace: '*' }],
    {},
    { 'prod-eu': [clusterRole('backup', GET), bind(BACKUP, 'backup')] },
  );
  expect(await statuses(project)).toEqual(['secrets-read fix-now']);
});

test.each([
  [{ owner: undefined }, 'owner is missing'],
  [{ reason: '' }, 'reason is missing'],
  [{ owner: 'nobody-team' }, 'neither an address nor a team'],
  [{ approver: 'Backup@example.com' }, 'is its owner'],
  [{ owner: 'security' }, 'is its owner'],
  [{ owner: 'boss@example.com' }, 'is its owner'],
  [{ subject: 'user:oidc:ciso@example.com' }, 'holds this access'],
  [{ subject: 'group:security' }, 'holds this access'],
  [{ approver: 'TBD' }, 'not an address, a team or a person'],
  [{ status: 'Rejected' }, 'not approved'],
  [{ subject: 'user:ana@example.com', approver: 'user:ana@example.com' }, 'holds this access'],
  [{ checks: ['*'] }, '"*" is not a check'],
  [{ checks: ['secrets-read', 'rbac-bind'] }, 'rbac-bind needs two approvers'],
  [
    { checks: ['secrets-read', 'rbac-bind'], approver: ['ciso@example.com', 'boss@example.com'] },
    'needs two approvers',
  ],
  [{ expires: '2027-11-03' }, 'the latest is 2027-11-02'],
  [{ expires: '03/04/2027' }, 'may be 2027-04-03 or 2027-03-04'],
  [{ expires: '2027-02-30' }, 'not a date'],
  [{ approved: '2026-12-01' }, 'in the future'],
  [{ namespace: undefined, namepsace: 'shop' }, '"namepsace" is not a field'],
])('with %j it is invalid, covers nothing and does not stop a run', async (change, cause) => {
  const config = {
    teams: [{ name: 'security', addresses: 'ciso@example.com' }],
    identity: { roster: 'roster.csv' },
    exceptions: { twoApprovers: 'rbac-*' },
  };
  const project = await registered([change], config);
  expect(await standings(project)).toMatchObject([
    { state: 'invalid', line: 1, problems: [expect.stringContaining(cause)] },
  ]);
  expect(await statuses(project)).toEqual(['secrets-read fix-by']);
  expect((await project.run('snapshot', ...project.from(reading(GET)))).code).toBe(0);
});

test("a pattern never covers its approver's own access", async () => {
  const clusters = {
    'prod-eu': [clusterRole('backup', GET), bind(['user:ana@example.com', 'user:ciso@example.com'], 'backup', 'shop')],
  };
  expect(await statuses(await registered([{ subject: 'user:*' }], {}, clusters))).toEqual([
    'secrets-read excepted',
    'secrets-read fix-by',
  ]);
});

test('one whose approver has left is flagged, and a repeated id is invalid at its line', async () => {
  const project = await registered([{ approver: 'old@example.com' }, {}], { identity: { roster: 'roster.csv' } });
  expect(await standings(project)).toMatchObject([
    { state: 'active', flags: ['its approver old@example.com has left'] },
    { state: 'invalid', line: 12, problems: ['line 1 has the same id'] },
  ]);
});

describe('access that widens', () => {
  const named = (...names) => allow('get', 'core', 'secrets', names);

  test('is open until it is narrowed again, and a new risk is never covered', async () => {
    const project = await registered([{}], {}, reading(named('a')));
    const after = async (day, ...rules) => {
      await project.at(`2026-11-${day}T09:00:00Z`).snapshot(reading(...rules));
      return statuses(project);
    };
    expect(await after('03', named('a'), allow('get', 'core', 'pods'))).toEqual(['secrets-read excepted']);
    expect(await after('04', named('a', 'b'))).toEqual(['secrets-read fix-by']);
    expect(await after('05', named('a'), allow('patch', 'core', 'secrets'))).toEqual([
      'secrets-read excepted',
      'secrets-write fix-by',
    ]);
    expect(await after('06', allow('get', 'core', 'pods'))).toEqual([]);
    expect(await after('07', GET)).toEqual(['secrets-read fix-by']);
  });

  test('is open even on the day of the approval, once a run has seen the entry', async () => {
    const project = await registered([{}], {}, reading(named('a')));
    await project.snapshot(reading(named('a')));
    await project.snapshot(reading(GET));
    expect(await statuses(project)).toEqual(['secrets-read fix-by']);
    project.write('register.yaml', [{ ...ENTRY, expires: '2027-02-28' }]);
    expect(await statuses(project)).toEqual(['secrets-read fix-by']);
  });

  test('is open when a dump from before the approval is imported after it', async () => {
    const project = await registered([{ approved: '2026-11-10' }], {}, reading(named('a')));
    await project.at('2026-11-12T09:00:00Z').snapshot(reading(GET), '--taken-at', '2026-11-08');
    expect(await statuses(project)).toEqual(['secrets-read fix-by']);
  });

  test('is covered as first seen after the approval', async () => {
    const project = await registered([{}], {}, reading(allow('get', 'core', 'pods')));
    await project.at('2026-11-10T09:00:00Z').snapshot(reading(GET));
    expect(await statuses(project)).toEqual(['secrets-read excepted']);
    await project.snapshot(reading(allow('get list', 'core', 'secrets')));
    expect(await statuses(project)).toEqual(['secrets-read fix-by']);
  });

  test('is named in a renewal, which then covers it', async () => {
    const project = await registered([{ expires: '2026-11-20' }], {}, reading(named('a')));
    await project.at('2026-11-10T09:00:00Z').snapshot(reading(GET));
    const { out } = await project.run('exceptions', 'renew', '--approver', 'cto@example.com', '--expires', '90d');
    project.write('register.yaml', out);
    expect(await standings(project)).toMatchObject([
      {
        id: 'EX-7',
        state: 'active',
        approved: '2026-11-10',
        expires: '2027-02-08',
        approvers: ['cto@example.com'],
        reason: expect.stringContaining('wider access in 1 finding'),
      },
    ]);
  });
});

test('--at shows the register that was on record then', async () => {
  const project = await registered([{ approved: '2026-11-05' }]);
  await project.at('2026-11-05T09:00:00Z').snapshot(reading(GET));
  expect(await statuses(project, '--at', '2026-11-04')).toEqual(['secrets-read fix-by']);
  expect(await statuses(project, '--at', '2026-11-05')).toEqual(['secrets-read excepted']);
});

describe('draft', () => {
  const TERMS = [
    '--owner',
    'platform@example.com',
    '--approver',
    'ciso@example.com',
    '--expires',
    '31 Mar 2027',
    '--reason',
    '=GitOps, "all"',
  ];

  test.each(['yaml', 'csv'])('accepts one add-on on 40 clusters with two entries, in %s', async (format) => {
    const objects = [
      bind('serviceaccount:cd/controller', 'cluster-admin'),
      bind('serviceaccount:cd/server', 'edit', 'a'),
      bind('serviceaccount:cd/server', 'edit', 'b'),
      bind('user:ana', 'cluster-admin'),
    ];
    const project = newProject();
    await project.snapshot(Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`c${index}`, objects])));
    const { out } = await project.run(
      'exceptions',
      'draft',
      '--subject',
      'serviceaccount:cd/*',
      ...TERMS,
      '--format',
      format,
    );
    const register = ['--exceptions', project.write(`register.${format}`, out)];
    const entry = { state: 'active', reason: '=GitOps, "all"', expires: '2027-03-31' };
    expect((await project.json('exceptions', ...register)).exceptions).toMatchObject([entry, entry]);
    const open = (await project.json('findings', ...register)).findings.filter(({ status }) => status !== 'excepted');
    expect(new Set(open.map(({ subject }) => subject))).toEqual(new Set(['user:ana']));
  });

  test('a subject named * is not drafted as a pattern', async () => {
    const project = newProject();
    await project.snapshot({ prod: [bind('user:*', 'cluster-admin'), bind('user:eve', 'cluster-admin')] });
    const { out } = await project.run('exceptions', 'draft', '--subject', 'user:\\*', ...TERMS);
    expect(await statuses(project, '--exceptions', project.write('register.yaml', out))).toEqual([
      'cluster-admin excepted',
      'cluster-admin fix-now',
    ]);
  });

  test('refuses terms that would make an invalid entry', async () => {
    const project = await registered([]);
    expect(await project.run('exceptions', 'draft', ...TERMS, '--expires', '2030-01-01')).toMatchObject({
      code: 2,
      out: '',
      err: expect.stringContaining('the latest is'),
    });
  });
});
