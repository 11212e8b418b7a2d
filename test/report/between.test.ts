import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { exception, mailsOf, pagesOf, reportOn, rowsOf } from '../support/reports.ts';

const quiet = [bind('user:ana', 'view')];
const admin = (name) => bind(`user:${name}`, 'cluster-admin');
const eveWith = (...rules) => [...quiet, clusterRole('r', ...rules), bind('user:eve', 'r')];
const secrets = allow('get list', 'core', 'secrets');
const [pods, services, all] = [allow('get', 'core', 'pods'), allow('get', 'core', 'services'), allow('*', '*', '*')];

/** Imports in the order given, after the year has ended. */
async function imported(snapshots, config = { maxAge: '100d' }) {
  const project = newProject(config).at('2027-01-05T09:00Z');
  for (const [day, clusters] of Object.entries(snapshots))
    await project.snapshot(clusters, '--taken-at', `2026-${day}T09:00Z`);
  return project;
}

const recheck = (project, clusters, ...args) =>
  project.json('recheck', '--reason', 'INC-7', ...project.from(clusters), '--out', join(project.dir, 'out'), ...args);

test.each([
  ['widened and put back', { '11-05': [pods], '12-10': [all], '12-20': [pods] }, { kept: 2 }],
  ['widened in a late import', { '11-05': [pods], '12-20': [pods], '12-10': [all] }, { kept: 2 }],
  ['widened, then changed', { '11-05': [pods], '12-10': [all], '12-20': [services] }, { changed: 1, kept: 1 }],
  ['widened, then removed', { '11-05': [pods], '12-10': [all], '12-20': null }, { removed: 1, kept: 1 }],
  ['added wide, then narrowed', { '11-05': null, '12-10': [all], '12-20': [pods] }, { added: 1, kept: 1 }],
  [
    'put back, then removed',
    { '11-05': [pods], '12-10': [all], '12-20': [pods], '12-25': null },
    { removed: 1, kept: 1 },
  ],
])('a role %s is transient access', async (_, days, counts) => {
  const snapshots = Object.entries(days).map(([day, rules]) => [day, { prod: rules ? eveWith(...rules) : quiet }]);
  const project = await imported(Object.fromEntries(snapshots));
  const [diff] = (await project.json('diff', '--since', '2026-12-01')).clusters;
  expect(diff.counts).toEqual({ added: 0, removed: 0, changed: 0, ...counts });
  expect(diff.transient).toMatchObject([
    { subject: 'user:eve', gained: [all], firstSeen: '2026-12-10T09:00:00.000Z', goneBy: '2026-12-20T09:00:00.000Z' },
  ]);
  expect((await project.run('diff', '--since', '2026-12-01')).out).toMatch(/transient +user:eve.*gained/);
  const report = await reportOn(project, '2026-12');
  expect(report.changes.touched).toBe(1);
  expect(report.changes.rows).toContainEqual(expect.objectContaining({ change: 'transient', risk: 'critical' }));
  expect(rowsOf(report, 'changes').at(-1).detail).toMatch(/^gained .*first seen 2026-12-10.*gone by 2026-12-20/);
});

test('a role that was narrowed for a time, or widened in steps, has no transient access', async () => {
  const project = await imported({
    '11-05': { a: eveWith(pods, services), b: eveWith(pods) },
    '12-10': { a: eveWith(pods), b: eveWith(pods, services) },
    '12-20': { a: eveWith(pods, services), b: eveWith(all) },
  });
  const { clusters } = await project.json('diff', '--since', '2026-12-01');
  expect(clusters.map(({ transient }) => transient)).toEqual([[], []]);
});

test('a recheck counts a role that was put back, and says what it could not compare', async () => {
  const project = newProject();
  await project.at('2026-11-02T09:00Z').snapshot({ prod: eveWith(pods) });
  const early = await recheck(project.at('2026-11-03T09:00Z'), { prod: eveWith(pods) }, '--since', '2026-01-01');
  expect(early.verdict).toMatchObject({ level: 'act', brief: 'no grant changed, the record begins on 2026-11-02' });
  const joined = await recheck(project.at('2026-11-04T09:00Z'), { prod: eveWith(pods), fresh: quiet });
  expect(joined.verdict.text).toMatch(/^No grant changed \(fresh could not be compared\).*first read on 2026-11-04/);
  await project.at('2026-11-05T09:00Z').snapshot({ prod: eveWith(all) });
  const { verdict } = await recheck(project.at('2026-11-06T09:00Z'), { prod: eveWith(pods) }, '--since', '2026-11-05');
  expect(verdict.brief).toBe('1 grant came, went or changed, 1 critical case came and went');
});

test.each([
  ['transient', '12-15'],
  ['removed', '11-20'],
])('a cluster-admin seen only in a late import is %s, critical, and among the findings', async (change, day) => {
  const project = await imported({
    '11-05': { prod: quiet },
    '12-31': { prod: quiet },
    [day]: { prod: [...quiet, admin('eve')] },
  });
  const report = await reportOn(project, '2026-12');
  expect(report.changes.rows).toMatchObject([{ change, subject: 'user:eve', risk: 'critical' }]);
  expect(report.cases.resolved).toMatchObject([{ subject: 'user:eve', resolved: '2026-12-31' }]);
  expect(rowsOf(report, 'findings')).toContainEqual(
    expect.objectContaining({ subject: 'user:eve', state: 'resolved' }),
  );
  const pack = join(project.dir, 'pack');
  await project.json('export', '--period', '2026-12', '--out', pack);
  expect(readFileSync(join(pack, 'findings.csv'), 'utf8')).toContain('user:eve');
});

test('a grant whose finding went on through another role has the risk of its own time', async () => {
  const through = (name) => ({ prod: [clusterRole(name, secrets), bind('user:eve', name)] });
  const project = await imported({ '11-05': through('a'), '12-10': through('b'), '12-20': through('c') });
  const report = await reportOn(project, '2026-12');
  expect(report.changes.rows.map(({ change, risk, unjudged }) => [change, risk ?? unjudged])).toEqual([
    ['removed', 'critical'],
    ['transient', 'critical'],
    ['added', 'critical'],
  ]);
});

const reader = [clusterRole('reader', secrets), ...quiet];
const reads = bind('user:eve', 'reader', 'shop');
const ownsShop = bind('user:eve', 'cluster-admin', 'shop');

// Full control is critical across a cluster, and a step less in an ordinary namespace.
test.each([
  ['added', 'critical', [[admin('eve')], [admin('eve')], [admin('eve'), reads]]],
  ['removed', 'critical', [[admin('eve'), reads], [], []]],
  ['transient', 'critical', [[admin('eve')], [admin('eve'), reads], [admin('eve')]]],
  ['added', 'high', [[ownsShop], [ownsShop], [ownsShop, reads]]],
])('a grant %s beside full control, which hides its findings, is %s', async (change, risk, steps) => {
  const days = ['11-05', '12-10', '12-20'].map((day, at) => [day, { prod: [...reader, ...steps[at]] }]);
  const report = await reportOn(await imported(Object.fromEntries(days)), '2026-12');
  const row = report.changes.rows.find(({ role }) => role === 'ClusterRole/reader');
  expect(row).toMatchObject({ change, risk, byOtherRole: true });
  expect((await pagesOf(report.paths.pdf)).join(' ')).toContain('has full control anyway');
});

test('a harmless role that replaces full control has no risk', async () => {
  const project = await imported({ '11-05': { prod: [admin('eve')] }, '12-20': { prod: eveWith(pods) } });
  const { rows } = (await reportOn(project, '2026-12')).changes;
  expect(rows.find(({ role }) => role === 'ClusterRole/r')).toMatchObject({ change: 'added', risk: null });
});

test("a grant to a cluster's group that holds a leaver is critical", async () => {
  const project = newProject({ maxAge: '100d', identity: { roster: 'roster.csv' } });
  project.write('roster.csv', 'user,left\neve,2026-01-31\n');
  const group = { apiVersion: 'user.openshift.io/v1', kind: 'Group', metadata: { name: 'devs' }, users: ['eve'] };
  const base = [group, clusterRole('r', pods), ...quiet];
  await project.at('2026-10-31T09:00Z').snapshot({ prod: base });
  await project.at('2026-11-10T09:00Z').snapshot({ prod: [...base, bind('group:devs', 'r', 'shop')] });
  expect((await reportOn(project, '2026-11')).changes.rows).toMatchObject([
    { subject: 'group:devs', risk: 'critical' },
  ]);
});

test('the verdict names a cluster that had no snapshot at the start', async () => {
  const project = await imported({ '09-30': { a: quiet }, '12-31': { a: quiet, b: quiet } });
  expect((await reportOn(project, '2026-Q4')).verdict.text).toContain('though b was first read on 2026-12-31');
});

test('missed days and a critical case that came and went are in the subject and the actions', async () => {
  const snapshots = { '10-31': { prod: quiet }, '11-10': { prod: [...quiet, admin('eve')] }, '11-30': { prod: quiet } };
  const report = await reportOn(await imported(snapshots, {}), '2026-11');
  expect((await mailsOf(report))[0].subject).toMatch(/2026: 1 critical case came and went, 28 days missed$/);
  expect(report.actions.map(({ what }) => what)).toEqual([
    'Find out why user:eve held ClusterRole/cluster-admin',
    'Find out why 28 days had no run',
  ]);
});

test('a retired cluster is on page one and in the mail, and its grants are not kept', async () => {
  const project = newProject({ maxAge: '40d' });
  for (const day of ['10-31', '11-10'])
    await project.at(`2026-${day}T09:00Z`).snapshot({ prod: quiet, old: [...quiet, admin('eve')] });
  await project.at('2026-11-20T09:00Z').run('cluster', 'retire', 'old');
  const report = await reportOn(project.at('2026-12-01T09:00Z'), '2026-11');
  const [[pageOne], [mail]] = [await pagesOf(report.paths.pdf), await mailsOf(report)];
  for (const text of [pageOne, mail.subject]) expect(text).toContain('old was retired with 1 critical case open');
  expect(pageOne).toContain('1 kept. Not counted as kept: 2 grants');
  expect(rowsOf(report, 'grants')).toHaveLength(report.changes.counts.kept);
});

test('a period of backdated imports has the approvals of its own time', async () => {
  const project = newProject({ maxAge: '40d', exceptions: { file: 'register.yaml' } }).at('2027-01-05T09:00Z');
  const register = project.write('register.yaml', [
    exception('EX-1', 'ana', '2027-03-01', { approved: '2026-12-03' }),
    exception('EX-2', 'bo', '2027-03-01', { approved: '2027-01-01' }),
  ]);
  for (const day of ['11-30', '12-31']) await project.snapshot({ prod: [admin('ana')] }, '--taken-at', `2026-${day}`);
  const { exceptions, actions } = await reportOn(project, '2026-12');
  expect(exceptions).toMatchObject({ events: [{ event: 'added', day: '2026-12-03' }], invalid: [] });
  expect(actions).toEqual([]);
  const args = ['--period', '2026-12', '--out', join(project.dir, 'out'), '--exceptions', register];
  expect((await project.run('report', ...args)).err).toContain('not --exceptions');
});

test('a cluster that was unreadable for most of a month is no all clear, though it was read on the last day', async () => {
  const project = newProject();
  const broken = () => [...project.from({ up: quiet }), '--from', `prod=${project.write('broken.yaml', '{{')}`];
  await project.at('2026-10-31T09:00Z').snapshot({ prod: quiet, up: quiet });
  for (let day = 1; day < 30; day++)
    await project.at(`2026-11-${String(day).padStart(2, '0')}T09:00Z`).run('snapshot', ...broken());
  await project.at('2026-11-30T09:00Z').snapshot({ prod: quiet, up: quiet });
  const { verdict, actions, missedDays } = await reportOn(project.at('2026-12-01T09:00Z'), '2026-11');
  expect(missedDays).toEqual([]);
  expect(verdict).toMatchObject({ level: 'act', brief: 'prod went unread for a time' });
  expect(actions).toMatchObject([{ what: 'Find out why prod went unread', why: '2026-10-31 to 2026-11-30' }]);
});

test.each([
  ['the dump that is on record', []],
  ['an older dump', ['--taken-at', '2026-11-01T09:00Z']],
])('a recheck of %s vouches for nothing', async (_, args) => {
  const project = newProject();
  const dump = project.from({ prod: quiet });
  await project.at('2026-11-02T09:00Z').json('snapshot', ...dump);
  const { verdict } = await recheck(project.at('2026-11-03T09:00Z'), {}, ...dump, ...args);
  expect(verdict).toMatchObject({ level: 'incomplete', brief: 'nothing could be compared, coverage incomplete' });
});

test('a follow-up that is given the same dump again does not pass for a new look', async () => {
  const project = newProject();
  await project.at('2026-11-02T09:00Z').snapshot({ prod: quiet });
  const dump = project.from({ prod: quiet });
  const first = await recheck(project.at('2026-11-03T09:00Z'), {}, ...dump, '--follow-up', '1d');
  expect(first.verdict.level).toBe('clear');
  const { rechecks } = await project.at('2026-11-04T10:00Z').json('recheck', '--due', ...dump, '--out', project.dir);
  expect(rechecks[0].verdict).toMatchObject({ level: 'act', brief: 'no grant changed, prod had no new dump' });
});

test('a recheck of some clusters says that it left others out', async () => {
  const project = newProject();
  await project.snapshot({ prod: quiet, lab: quiet, edge: quiet });
  const { verdict } = await recheck(project.at('2026-11-03T09:00Z'), { prod: quiet });
  expect(verdict.text).toMatch(/; 2 other clusters were not rechecked\.$/);
});

test("a cluster that takes a retired one's name has its own counts", async () => {
  const project = newProject({ maxAge: '40d' });
  await project.at('2026-10-31T09:00Z').snapshot({ prod: quiet });
  await project.at('2026-11-05T09:00Z').run('cluster', 'retire', 'prod');
  await project.at('2026-11-10T09:00Z').snapshot({ prod: [...quiet, admin('eve')] });
  const report = await reportOn(project.at('2026-12-01T09:00Z'), '2026-11');
  expect(rowsOf(report, 'coverage')).toMatchObject([{ cluster: 'prod', kept: '2' }]);
});
