import { cpSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { exception, ledgerOf, pagesOf, reportOn, rowsOf } from '../support/reports.ts';

const viewer = (name) => bind(`user:${name}`, 'view');
const admin = (name) => bind(`user:${name}`, 'cluster-admin');
const changed = (report) => report.changes.rows.map(({ change, subject }) => `${change} ${subject}`).sort();

test.each([
  ['Asia/Shanghai', 1, '2026-12', '2026-11-30T16:00:00.000Z', '2026-12-31T16:00:00.000Z', 31],
  ['America/New_York', 1, '2026-11', '2026-11-01T04:00:00.000Z', '2026-12-01T05:00:00.000Z', 30],
  ['Europe/Berlin', 1, '2027-Q1', '2026-12-31T23:00:00.000Z', '2027-03-31T22:00:00.000Z', 90],
  ['Pacific/Auckland', 2, '2026-Q4', '2026-10-31T11:00:00.000Z', '2027-01-31T11:00:00.000Z', 92],
  // Paraguay's clocks skipped the midnight that began this month.
  ['America/Asuncion', 1, '2023-10', '2023-10-01T04:00:00.000Z', '2023-11-01T03:00:00.000Z', 31],
])(
  'in %s, with a year from month %i, %s has exactly the snapshots between its bounds',
  async (timeZone, fiscalYearStart, period, start, end, days) => {
    const project = newProject({ timeZone, fiscalYearStart }).at('2027-06-01T00:00:00Z');
    const instants = {
      before: Date.parse(start) - 1,
      first: Date.parse(start),
      last: Date.parse(end) - 1,
      after: Date.parse(end),
    };
    const objects = [];
    for (const [name, instant] of Object.entries(instants)) {
      objects.push(viewer(name));
      await project.snapshot({ prod: objects }, '--taken-at', new Date(instant).toISOString());
    }
    const report = await reportOn(project, period);
    expect(report).toMatchObject({ start, end, coverage: [{ snapshots: 2, imported: true }] });
    expect(changed(report)).toEqual(['added user:first', 'added user:last']);
    expect(report.days).toHaveLength(days);
    expect(report.missedDays).toHaveLength(days - 2);
  },
);

test('counts grants by what happened to them, and tells a fix from a finding that is still open', async () => {
  const project = newProject();
  const tool = (...rules) => [clusterRole('tool', allow('get', 'core', 'pods'), ...rules), bind('user:cy', 'tool')];
  await project.at('2026-10-31T09:00Z').snapshot({ prod: [viewer('kept'), admin('gone'), ...tool()] });
  await project.at('2026-11-10T09:00Z').snapshot({ prod: [viewer('kept'), admin('gone'), admin('brief'), ...tool()] });
  await project.at('2026-11-12T09:00Z').snapshot({ prod: [viewer('kept'), admin('gone'), ...tool()] });
  await project
    .at('2026-11-30T09:00Z')
    .snapshot({ prod: [viewer('kept'), admin('new'), ...tool(allow('list', 'core', 'secrets'))] });
  await project.at('2026-12-02T09:00Z').snapshot({ prod: [viewer('kept')] });

  const report = await reportOn(project, '2026-11');
  expect(changed(report)).toEqual(['added user:new', 'changed user:cy', 'removed user:gone', 'transient user:brief']);
  expect(report.changes.counts).toMatchObject({ added: 1, changed: 1, removed: 1, transient: 1 });
  expect(report.changes.rows.map(({ risk }) => risk)).toEqual(Array(4).fill('critical'));
  expect(report.cases.fixNow.map(({ subject }) => subject)).toEqual(['user:new', 'user:cy']);
  expect(report.cases.resolved).toMatchObject([
    { subject: 'user:brief', resolved: '2026-11-12', days: 2 },
    { subject: 'user:gone', resolved: '2026-11-30', days: 30 },
  ]);
  expect(report.cases.speed).toEqual({ cases: 2, medianDays: 16, longestDays: 30 });
  expect(report.trend.points.map(({ day, open }) => [day.slice(5), open.critical])).toEqual(
    Object.entries({ '10-31': 1, '11-05': 1, '11-10': 2, '11-15': 1, '11-20': 1, '11-25': 1, '11-30': 2 }),
  );
  expect(report.trend.movement).toMatchObject({ change: { critical: 1 }, opened: 2, closed: 1 });
  expect(rowsOf(report, 'grants')).toHaveLength(2 + report.changes.counts.kept);
  expect(report.coverage[0].gaps).toEqual([
    { from: '2026-10-31', to: '2026-11-10' },
    { from: '2026-11-12', to: '2026-11-30' },
  ]);
});

test('a closed period comes out the same next year, under another policy, from a store that never had its report', async () => {
  const project = newProject({ exceptions: { file: 'register.yaml' } });
  project.write('register.yaml', [exception('EX-1', 'ana', '2027-01-20')]);
  await project.at('2026-11-30T09:00Z').snapshot({ prod: [admin('ana'), admin('bo')] });
  const later = newProject({ timeZone: 'Asia/Tokyo', dueDays: { high: 1 } });
  cpSync(project.store, later.store, { recursive: true });
  const first = await reportOn(project.at('2026-12-01T09:00Z'), '2026-11');
  expect(first.cases).toMatchObject({ fixNow: [{ subject: 'user:bo' }], excepted: [{ subject: 'user:ana' }] });

  await later.at('2027-12-01T09:00Z').snapshot({ prod: [admin('cy')] });
  const second = await reportOn(later, '2026-11');
  const contents = ({ paths }) => [paths.pdf, ...paths.csv].map((path) => readFileSync(path, 'latin1'));
  expect(contents(second)).toEqual(contents(first));
});

test('asking again adds nothing, even with a broken register, and late evidence gives a numbered amendment', async () => {
  const project = newProject({ exceptions: { file: 'register.yaml' } });
  project.write('register.yaml', []);
  await project.at('2026-11-02T09:00Z').snapshot({ prod: [viewer('ana')] });
  await project.at('2026-11-30T09:00Z').snapshot({ prod: [viewer('ana')] });
  const original = await reportOn(project.at('2026-12-01T09:00Z'), '2026-11');
  await project.snapshot({ prod: [viewer('ana'), viewer('december')] });
  project.write('register.yaml', '{{ broken');
  expect(await reportOn(project, '2026-11')).toEqual(original);
  expect((await ledgerOf(project).head()).seq).toBe(original.entry + 1);

  project.write('register.yaml', []);
  await project.snapshot({ prod: [viewer('ana'), admin('eve')] }, '--taken-at', '2026-11-15');
  const amended = await reportOn(project, '2026-11');
  expect(amended).toMatchObject({ amendment: 1, amends: original.entry });
  expect(changed(amended)).toEqual(['transient user:eve']);
  expect((await pagesOf(amended.paths.pdf))[0]).toContain('November 2026, amendment 1');
  expect((await reportOn(project, '2026-11')).entry).toBe(amended.entry);
  expect(await project.json('verify', '--head', amended.provenance.head.hash)).toMatchObject({ ok: true });
});

test('two commands at once store one report', async () => {
  const project = newProject();
  await project.snapshot({ prod: [viewer('ana')] });
  project.at('2026-12-01T09:00Z');
  const both = await Promise.all(
    ['a', 'b'].map((out) => reportOn(project, '2026-11', '--out', `${project.dir}/${out}`)),
  );
  expect(both.map(({ entry }) => entry)).toEqual([2, 2]);
});

test('a period with no snapshot is an error, and an open one is not stored', async () => {
  const project = newProject();
  await project.snapshot({ prod: [viewer('ana')] });
  expect(await reportOn(project, '2026-Q4')).toMatchObject({ soFar: true, entry: null });
  project.at('2027-01-05T09:00Z');
  for (const period of ['2026-10', '2026-12', '2027-01', '2027-02']) {
    const { code, err } = await project.run('report', '--period', period, '--out', project.dir);
    expect([code, err]).toEqual([2, expect.stringContaining('no snapshot in')]);
  }
  expect((await project.run('report', '--period', 'last')).err).toContain('is not a period');
  expect((await ledgerOf(project).head()).seq).toBe(1);
});

test('an access review after the quarter amends its report once, and a quiet run does not', async () => {
  const project = newProject();
  await project.at('2026-12-31T09:00Z').snapshot({ prod: [viewer('ana')] });
  expect(await reportOn(project.at('2027-01-01T09:00Z'), '2026-Q4')).toMatchObject({ amendment: 0, review: null });
  await project.json('review', 'start', '--period', '2026-Q4', '--out', `${project.dir}/sheets`);
  const amended = await reportOn(project, '2026-Q4');
  expect((await pagesOf(amended.paths.pdf)).join(' ')).toMatch(/1 undecided\. Not signed off/);
  await project.at('2027-01-02T09:00Z').snapshot({ prod: [viewer('ana')] });
  expect(await reportOn(project, '2026-Q4')).toMatchObject({ amendment: 1, entry: amended.entry });
});
