import { existsSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { account, allow, bind, clusterRole, deployment, namespace } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

const ANA = bind('user:ana', 'view', 'shop');
const BEN = bind('user:ben', 'cluster-admin');
const changes = ({ grants }) => grants.map(({ change, subject }) => `${change} ${subject}`);
const holders = async (project, ...args) =>
  (await project.json('who-can', 'get', 'pods', '-n', 'shop', ...args)).subjects.map(({ subject }) => subject);
const broken = (project, name = 'prod') => ['--from', `${name}=${project.write('broken.yaml', 'kind: [')}`];

test('the first snapshot is a baseline, and the next says what was added, removed, changed and kept', async () => {
  const project = newProject();
  const ops = (verbs) => [clusterRole('ops', allow(verbs, 'core', 'pods')), bind('group:ops', 'ops')];
  const first = await project.snapshot({ prod: [ANA, BEN, ...ops('get list')] });
  expect(first.clusters).toMatchObject([{ status: 'baseline', counts: { added: 0, kept: 3 }, grants: [] }]);

  await project.snapshot({
    prod: [
      bind('user:ana', 'view', 'shop', { name: 'renamed' }),
      bind('group:ops', 'ops', 'shop'),
      bind('user:cy', 'view'),
      ...ops('get delete'),
    ],
  });
  const [diff] = (await project.json('diff', '--kept')).clusters;
  expect(diff.counts).toEqual({ added: 2, removed: 1, changed: 1, kept: 1 });
  expect(diff.grants).toMatchObject([
    {
      change: 'changed',
      subject: 'group:ops',
      namespace: null,
      gained: [{ verbs: ['delete'] }],
      lost: [{ verbs: ['list'] }],
    },
    { change: 'added', subject: 'group:ops', namespace: 'shop' },
    { change: 'kept', subject: 'user:ana', role: 'ClusterRole/view' },
    { change: 'removed', subject: 'user:ben' },
    { change: 'added', subject: 'user:cy', via: [{ binding: 'ClusterRoleBinding/user:cy-view' }] },
  ]);
});

test('an edit to a role changes the grant of each of its holders', async () => {
  const project = newProject();
  const ops = (verbs) => ({
    prod: [clusterRole('ops', allow(verbs, 'core', 'pods')), bind(['user:a', 'user:b'], 'ops')],
  });
  await project.snapshot(ops('get list'));
  await project.snapshot(ops('get delete'));
  const edit = { gained: [allow('delete', 'core', 'pods')], lost: [allow('list', 'core', 'pods')] };
  expect((await project.json('diff')).clusters[0].grants).toMatchObject([edit, edit]);
});

test('an added grant that gives nothing new says so', async () => {
  const project = newProject();
  await project.snapshot({ prod: [BEN] });
  const { clusters } = await project.snapshot({ prod: [BEN, bind('user:ben', 'view', 'shop'), ANA] });
  expect(clusters[0].grants.map(({ subject, redundant }) => [subject, redundant])).toEqual([
    ['user:ana', undefined],
    ['user:ben', true],
  ]);
});

describe('missing data', () => {
  test('bad input on the command line is a usage error, and writes nothing', async () => {
    const project = newProject();
    const { code, err } = await project.run('snapshot', ...broken(project));
    expect([code, existsSync(project.store)]).toEqual([2, false]);
    expect(err).toMatch(/^error: .*broken\.yaml.*not valid YAML[^\n]*\n$/);
  });

  test('an unreadable cluster keeps its snapshot and findings, the others go on, and every output says so', async () => {
    const project = newProject();
    await project.snapshot({ prod: [BEN], dev: [ANA] });
    expect(
      (await project.run('snapshot', ...broken(project), ...project.from({ dev: [ANA, bind('user:cy', 'view')] })))
        .code,
    ).toBe(3);
    expect((await project.json('diff')).clusters).toMatchObject([
      { cluster: 'dev', status: 'compared', counts: { added: 1 } },
      { cluster: 'prod', status: 'unreadable', counts: { removed: 0 } },
    ]);
    expect((await project.json('findings', '--check', 'cluster-admin')).findings).toMatchObject([
      { cluster: 'prod', status: 'fix-now' },
    ]);
    expect((await project.run('findings', '--fail-on', 'low', '--check', 'wildcard')).code).toBe(3);
    for (const args of [
      ['diff'],
      ['findings'],
      ['exceptions'],
      ['who-can', 'get', 'pods'],
      ['explain', 'user:ben'],
      ['cluster', 'list'],
    ]) {
      expect((await project.run(...args)).out).toMatch(/prod +(is )?unreadable/);
      expect((await project.json(...args)).coverage).toContainEqual(
        expect.objectContaining({ cluster: 'prod', status: 'unreadable' }),
      );
    }
  });

  test('input that lacks a whole kind is unreadable until the user confirms it', async () => {
    const project = newProject();
    await project.snapshot({ prod: [ANA, BEN] });
    const refused = await project.run('snapshot', ...project.from({ prod: [ANA] }));
    expect([refused.code, refused.err]).toEqual([3, expect.stringContaining('no ClusterRoleBinding at all')]);
    expect(changes((await project.snapshot({ prod: [ANA] })).clusters[0])).toEqual(['removed user:ben']);
  });

  test('context that was not collected is carried forward, and resolves nothing', async () => {
    const project = newProject();
    const rbac = [bind('serviceaccount:shop/web', 'edit', 'shop'), account('shop', 'web')];
    await project.snapshot({ prod: [...rbac, deployment('shop', 'a', 'web'), deployment('shop', 'b', 'web')] });
    const shared = () => project.json('findings', '--check', 'shared-serviceaccount');
    await project.snapshot({ prod: rbac });
    expect(await shared()).toMatchObject({ findings: [{ state: 'still-open' }], closed: [] });
    expect((await shared()).coverage[0].notCollected).toContainEqual(
      expect.objectContaining({ part: 'workloads', carriedFrom: expect.stringMatching(/^2026-11-02/) }),
    );
    await project.snapshot({ prod: [...rbac, deployment('shop', 'a', 'web')] });
    expect(await shared()).toMatchObject({ findings: [], closed: [{ state: 'resolved' }] });
  });

  test('a stale or never-read cluster cannot be vouched for', async () => {
    const project = newProject({ clusters: [{ name: 'factory', maxAge: '35d' }, { name: 'prod' }] });
    const statuses = async () => (await project.json('findings')).coverage.map(({ status }) => status);
    await project.snapshot({ factory: [ANA] });
    expect(await statuses()).toEqual(['current', 'never-read']);
    expect((await project.run('findings', '--fail-on', 'low')).code).toBe(3);
    await project.snapshot({ prod: [ANA] });
    expect((await project.run('findings', '--fail-on', 'low')).code).toBe(0);
    project.at('2026-11-05T09:00:00Z');
    expect(await statuses()).toEqual(['current', 'stale']);
    expect((await project.run('findings', '--fail-on', 'low')).code).toBe(3);
  });

  test('reading the same file again does not make it fresher, and a new copy of it does', async () => {
    const project = newProject();
    const from = project.from({ prod: [ANA] });
    await project.run('snapshot', ...from);
    expect((await project.at('2026-11-20T09:00:00Z').json('snapshot', ...from)).coverage).toMatchObject([
      { status: 'stale' },
    ]);
    utimesSync(from[1].replace('prod=', ''), 1, 1);
    expect((await project.json('snapshot', ...from)).coverage).toMatchObject([{ status: 'current' }]);
  });
});

describe('the past', () => {
  async function threeDays(project) {
    await project.at('2026-11-10T09:00:00Z').snapshot({ prod: [ANA] });
    await project.at('2026-11-12T23:30:00Z').snapshot({ prod: [ANA, BEN] });
    await project.at('2026-11-14T09:00:00Z').snapshot({ prod: [bind('user:cy', 'view', 'shop')] });
    return project;
  }

  test('--at takes a date, a timestamp, an age or a run', async () => {
    const project = await threeDays(newProject());
    expect(await holders(project, '--at', '2026-11-12')).toEqual(['user:ana', 'user:ben']);
    expect(await holders(project, '--at', '2026-11-12T23:00:00Z')).toEqual(['user:ana']);
    expect(await holders(project, '--at', '1d')).toEqual(['user:ana', 'user:ben']);
    expect(await holders(project, '--at', '1')).toEqual(['user:ana']);
    expect(await project.run('who-can', 'get', 'pods', '--at', '2026-11-09')).toMatchObject({
      code: 2,
      err: expect.stringContaining('before the first snapshot'),
    });
  });

  test('a date is in the configured time zone', async () => {
    expect(await holders(await threeDays(newProject({ timeZone: 'Asia/Tokyo' })), '--at', '2026-11-12')).toEqual([
      'user:ana',
    ]);
  });

  test('--since lists what came and went', async () => {
    const project = await threeDays(newProject());
    for (const since of ['2026-11-11', '2026-01-01']) {
      const [diff] = (await project.json('diff', '--since', since)).clusters;
      expect(changes(diff)).toEqual(['removed user:ana', 'added user:cy']);
      expect(diff.transient).toMatchObject([
        {
          subject: 'user:ben',
          firstSeen: expect.stringMatching(/^2026-11-12/),
          goneBy: expect.stringMatching(/^2026-11-14/),
        },
      ]);
    }
  });

  test('imports count from when they were taken, in whatever order they arrive', async () => {
    const project = newProject().at('2027-01-05T09:00:00Z');
    for (const day of [10, 20, 15, 25, 5, 28]) {
      await project.snapshot({ prod: [bind(`user:day-${day}`, 'view', 'shop')] }, '--taken-at', `2026-11-${day}`);
    }
    for (const [at, day] of [
      [5, 5],
      [9, 5],
      [14, 10],
      [15, 15],
      [24, 20],
      [27, 25],
      [30, 28],
    ]) {
      expect(await holders(project, '--at', `2026-11-${at}`)).toEqual([`user:day-${day}`]);
    }
    const [diff] = (await project.json('diff', '--since', '2026-11-11', '--at', '2026-11-26')).clusters;
    expect(changes(diff)).toEqual(['removed user:day-10', 'added user:day-25']);
    expect(diff.transient.map(({ subject }) => subject)).toEqual(['user:day-15', 'user:day-20']);
  });

  test('a dump that is read again under a later policy does not change the past', async () => {
    const project = newProject({ identity: { roster: 'roster.csv' } });
    const from = project.from({ prod: [ANA] });
    for (const [day, left] of [
      ['10', 'no'],
      ['15', 'no'],
      ['20', 'yes'],
    ]) {
      project.write('roster.csv', `user,left\nana,${left}`);
      await project.at(`2026-11-${day}T09:00:00Z`).run('snapshot', ...from, '--taken-at', '2026-11-01');
    }
    const counts = await Promise.all(
      ['05', '12', '20'].map(async (day) => (await project.json('findings', '--at', `2026-11-${day}`)).findings.length),
    );
    expect(counts).toEqual([0, 0, 1]);
  });

  test('a snapshot that arrives late resolves nothing', async () => {
    const project = newProject();
    await project.snapshot({ prod: [BEN] });
    const late = await project.snapshot({ prod: [ANA] }, '--taken-at', '2026-10-01');
    expect(late.clusters).toMatchObject([{ counts: { added: 0, removed: 0 } }]);
    expect(await project.json('findings')).toMatchObject({ findings: [{ check: 'cluster-admin' }], closed: [] });
  });

  test('a clock that steps back hides no new grant', async () => {
    const project = newProject();
    await project.snapshot({ prod: [ANA] });
    expect(changes((await project.at('2026-11-02T08:00:00Z').snapshot({ prod: [ANA, BEN] })).clusters[0])).toEqual([
      'added user:ben',
    ]);
    expect(await holders(project)).toEqual(['user:ana', 'user:ben']);
    expect((await project.json('verify')).ok).toBe(true);
  });

  test.each([
    [['--taken-at', '2027-01-01'], 'in the future'],
    [['--taken-at', '2026-01-01', '--context', 'x'], 'never a live read'],
    [['--taken-at', '03/04/2026'], 'ambiguous'],
  ])('%j is refused', async (args, message) => {
    const project = newProject();
    expect(await project.run('snapshot', ...project.from({ prod: [ANA] }), ...args)).toMatchObject({
      code: 2,
      err: expect.stringContaining(message),
    });
  });
});

test('eight runs at once all land, and count a change once', async () => {
  const project = newProject();
  await project.snapshot({ prod: [ANA] });
  const runs = await Promise.all(Array.from({ length: 8 }, () => project.snapshot({ prod: [ANA, BEN] })));
  expect(runs.map(({ run }) => run).sort()).toEqual([2, 3, 4, 5, 6, 7, 8, 9]);
  expect(runs.flatMap(({ clusters }) => changes(clusters[0]))).toEqual(['added user:ben']);
  expect((await project.json('verify')).ok).toBe(true);
});

describe('clusters', () => {
  const system = (uid) => namespace('kube-system', { uid });

  test('another cluster under the same name is refused until the first is retired', async () => {
    const project = newProject();
    await project.snapshot({ prod: [system('one'), BEN], dev: [ANA] });
    expect((await project.snapshot({ prod: [system('two'), ANA] })).clusters[1]).toMatchObject({
      status: 'unreadable',
      reason: expect.stringContaining('UID is two'),
    });
    await project.at('2026-11-03T09:00:00Z').run('cluster', 'retire', 'prod');
    expect(await project.json('findings')).toMatchObject({ findings: [], coverage: [{ cluster: 'dev' }] });
    expect((await project.json('findings', '--state', 'retired')).findings).toMatchObject([{ check: 'cluster-admin' }]);
    expect((await project.json('findings', '--at', '2026-11-02')).findings).toMatchObject([
      { check: 'cluster-admin', closedAt: null },
    ]);
    expect((await project.snapshot({ prod: [system('two'), ANA] })).clusters[1].status).toBe('baseline');
  });

  test('a renamed cluster is known by its UID under its old name, which another cluster may take', async () => {
    const project = newProject();
    await project.snapshot({ prod: [system('one'), ANA] });
    await project.run('cluster', 'rename', 'prod', 'blue');
    expect((await project.snapshot({ prod: [system('one'), ANA, BEN] })).clusters).toMatchObject([
      { cluster: 'blue', status: 'compared', counts: { added: 1 } },
    ]);
    expect((await project.snapshot({ prod: [system('two'), ANA] })).clusters).toMatchObject([
      { cluster: 'blue', status: 'not-in-run' },
      { cluster: 'prod', status: 'baseline' },
    ]);
  });

  test('a renamed cluster that cannot be read under its old name is the one that is unreadable', async () => {
    const project = newProject();
    await project.snapshot({ prod: [system('one'), ANA] });
    await project.run('cluster', 'rename', 'prod', 'blue');
    const { coverage } = await project.json('snapshot', ...broken(project), ...project.from({ dev: [ANA] }));
    expect(coverage.map(({ cluster, status }) => `${cluster} ${status}`)).toEqual(['blue unreadable', 'dev current']);
  });

  test('a rename keeps the history, ids and due dates', async () => {
    const project = newProject();
    const objects = [bind('user:ana', 'edit', 'shop')];
    await project.snapshot({ old: objects });
    const facts = async () =>
      (await project.json('findings')).findings.map(({ id, firstSeen, due }) => [id, firstSeen, due]);
    const before = await facts();
    await project.at('2026-11-03T09:00:00Z').run('cluster', 'rename', 'old', 'new');
    expect((await project.snapshot({ new: objects })).clusters).toMatchObject([{ cluster: 'new', status: 'compared' }]);
    expect(await facts()).toEqual(before);
    expect(await holders(project, '--cluster', 'new', '--at', '2026-11-02')).toEqual(['user:ana']);
  });
});
