import { expect, test } from 'vitest';
import { addToDay } from '../../shared/input/dates.ts';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { exception, mailConfig, startSmtp } from '../support/reports.ts';

const admin = (name) => bind(`user:${name}`, 'cluster-admin');

async function mailing(register, config = {}) {
  const smtp = await startSmtp();
  const project = newProject({ mail: mailConfig(smtp), exceptions: { file: 'register.yaml' }, ...config });
  project.write('register.yaml', register);
  /** What a command sends on a day. */
  async function sentBy(day, ...args) {
    await project.at(`${day}T09:00Z`).run(...args, '--send', '--out', project.dir);
    return smtp.received.splice(0);
  }
  return { smtp, project, sentBy };
}

test('an owner is reminded 30, 7 and 1 days ahead and once it has expired, and on no other day', async () => {
  const { project, sentBy } = await mailing([exception('EX-1', 'ana', '2026-12-10')]);
  await project.snapshot({ prod: [admin('ana')] });
  const days = [];
  for (let day = '2026-11-05'; day < '2026-12-16'; day = addToDay(day, { days: 1 }))
    for (const { to } of await sentBy(day, 'remind')) days.push(`${day} ${to}`);
  expect(days).toEqual(['2026-11-10', '2026-12-03', '2026-12-09', '2026-12-11'].map((day) => `${day} ops@example.com`));
});

test('missed days are caught up in one digest for each owner, and a renewal starts afresh', async () => {
  const register = [
    exception('EX-1', 'ana', '2026-11-20'),
    exception('EX-2', 'bo', '2026-11-28'),
    exception('EX-3', 'cy', '2026-12-20', { owner: 'mute' }),
  ];
  const { project, sentBy } = await mailing(register, { teams: [{ name: 'mute' }] });
  await project.snapshot({ prod: ['ana', 'bo', 'cy'].map(admin) });
  const [own, forwarded, ...rest] = await sentBy('2026-11-25', 'remind');
  expect(own).toMatchObject({
    to: 'ops@example.com',
    text: expect.stringMatching(/EXPIRED.*EX-1.*ABOUT TO EXPIRE.*EX-2/s),
  });
  expect(own.text).not.toContain('EX-3');
  expect(forwarded).toMatchObject({ to: 'audit@example.com', text: expect.stringContaining('EX-3') });
  expect([rest, await sentBy('2026-11-26', 'remind')]).toEqual([[], []]);

  project.write('register.yaml', [exception('EX-2', 'bo', '2026-12-01')]);
  expect(await sentBy('2026-11-26', 'remind')).toMatchObject([{ subject: expect.stringContaining('in 5 days') }]);
});

test('a reminder that one address of a team missed goes again to that address alone', async () => {
  const teams = [{ name: 'sre', addresses: ['a@example.com', 'b@example.com'] }];
  const { smtp, project, sentBy } = await mailing([exception('EX-1', 'ana', '2026-11-25', { owner: 'sre' })], {
    teams,
  });
  await project.snapshot({ prod: [admin('ana')] });
  smtp.refuse = (to) => (to === 'b@example.com' ? '550 full' : undefined);
  expect(await sentBy('2026-11-03', 'remind')).toMatchObject([{ to: 'a@example.com' }]);
  smtp.refuse = () => undefined;
  expect(await sentBy('2026-11-04', 'remind')).toMatchObject([{ to: 'b@example.com' }]);
});

test("a temporary grant's reminder goes to a team of the config, never to an address on the binding", async () => {
  const { project, sentBy } = await mailing([], {
    teams: [{ name: 'shop', addresses: 'shop@example.com', namespaces: 'shop' }],
  });
  const annotations = { 'janitor/expires': '2026-11-05T12:00:00Z', 'rbac-ledger.io/owner': 'eve@example.net' };
  await project.snapshot({ prod: [bind('user:ana', 'view', 'shop', { annotations })] });
  expect(await sentBy('2026-11-03', 'remind')).toMatchObject([
    { to: 'shop@example.com', text: expect.stringContaining('user:ana') },
  ]);
});

test('a baseline sends one summary, new critical findings one alert, and a quiet run nothing', async () => {
  const { smtp, project, sentBy } = await mailing([exception('EX-1', 'allowed', '2027-06-01')]);
  const run = (day, ...names) => sentBy(day, 'run', ...project.from({ a: names.map(admin), b: names.map(admin) }));
  expect(await run('2026-11-02', 'ana')).toMatchObject([{ subject: 'Kubernetes access: baseline of a, b' }]);
  expect(await run('2026-11-03', 'ana', 'allowed')).toEqual([]);
  const alerts = await run('2026-11-04', 'ana', 'bo', 'cy');
  expect(alerts).toMatchObject([{ to: 'audit@example.com', subject: 'Kubernetes access: 2 new critical cases' }]);
  expect(alerts[0].text).not.toContain('user:ana');

  smtp.refuse = () => '554 down';
  await run('2026-11-05', 'ana', 'di');
  smtp.refuse = () => undefined;
  expect(await run('2026-11-06', 'ana', 'di')).toMatchObject([{ text: expect.stringContaining('user:di') }]);
  expect(await run('2026-11-07', 'ana', 'di')).toEqual([]);
});

test('a cluster is alerted on once it stays unreadable', async () => {
  const { project, sentBy } = await mailing([]);
  await project.snapshot({ up: [admin('ana')], down: [admin('ana')] });
  const run = (day) =>
    sentBy(day, 'run', ...project.from({ up: [admin('ana')] }), '--from', `down=${project.write('bad.yaml', '{{')}`);
  expect(await run('2026-11-03')).toEqual([]);
  expect(await run('2026-11-04')).toMatchObject([{ subject: expect.stringContaining('cannot vouch for down') }]);
});

test('a dump that is read again raises its alert once', async () => {
  const { project, sentBy } = await mailing([]);
  await project.snapshot({ edge: [admin('ana')] });
  const dump = project.from({ edge: [admin('ana'), admin('bo')] });
  expect(await sentBy('2026-11-03', 'run', ...dump)).toHaveLength(1);
  expect(await sentBy('2026-11-04', 'run', ...dump)).toEqual([]);
});

test('a critical finding from a run that sent nothing is announced by the next that does, once', async () => {
  const { project, sentBy } = await mailing([]);
  await project.snapshot({ prod: [bind('user:ana', 'view')] });
  await project.snapshot({ prod: [admin('eve')] });
  const run = (day) => sentBy(day, 'run', ...project.from({ prod: [admin('eve')] }));
  expect(await run('2026-11-03')).toMatchObject([{ text: expect.stringContaining('user:eve') }]);
  expect(await run('2026-11-04')).toEqual([]);
});

test('an alert that is caught up says that it is late, and which of its cases have since gone', async () => {
  const { project, sentBy } = await mailing([]);
  const secrets = [clusterRole('reader', allow('get list', 'core', 'secrets')), bind('user:cy', 'reader')];
  await project.snapshot({ prod: [bind('user:ana', 'view')] });
  await project.snapshot({ prod: [admin('eve'), admin('bo'), ...secrets] });
  // Cy's finding closes too, but only because full control stands in for it.
  const [late] = await sentBy('2026-11-03', 'run', ...project.from({ prod: [admin('bo'), admin('cy'), ...secrets] }));
  expect(late.subject).toBe('Kubernetes access: 3 new critical cases (1 since gone)');
  const [intro, open, gone] = late.text.split(/^NEW CRITICAL CASES$|^GONE SINCE$/m);
  expect(intro).toContain('This alert is late');
  expect([open, gone].map((part) => part.match(/user:\w+/g))).toEqual([['user:bo', 'user:cy'], ['user:eve']]);
});

test('a cluster that is imported by hand raises an alert when it goes stale', async () => {
  const { project, sentBy } = await mailing([]);
  const quiet = [bind('user:ana', 'view')];
  await project.snapshot({ prod: quiet, lab: quiet });
  expect(await sentBy('2026-11-09', 'run', ...project.from({ prod: quiet }))).toMatchObject([
    { text: expect.stringContaining('lab is stale') },
  ]);
});

test.each(['', '/below'])('an --out of FILE%s stops a run before it records anything', async (below) => {
  const project = newProject();
  const result = await project.run(
    'run',
    ...project.from({ prod: [admin('eve')] }),
    '--out',
    project.write('taken', '') + below,
  );
  expect([result.code, result.err, (await project.run('diff')).err]).toEqual([
    2,
    expect.stringContaining('is a file'),
    expect.stringContaining('no snapshot'),
  ]);
});
