import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesIn, readCsv } from '../support/evidence.ts';
import { reportOn, rowsOf } from '../support/reports.ts';
import { dayOf, newFleet, QUIET, subjectsOf, withAdmins } from './support.ts';

const CY = 'user:cy@example.com';

/** Imports each `[day taken, objects]` in the order given, all on one later day. */
async function imported(...dumps) {
  const fleet = newFleet().on('12-20');
  for (const [day, prod] of dumps) await fleet.snapshot({ prod }, '--taken-at', `2026-${day}T09:00:00Z`);
  return fleet;
}

async function eventsOf(fleet, subject) {
  return (await fleet.json('history', subject)).events.map(({ change, seenAt }) => [change, dayOf(seenAt)]);
}

async function changesOf(fleet, subject) {
  const rows = rowsOf(await reportOn(fleet, '2026-11'), 'changes');
  return rows.filter((row) => row.subject === subject).map(({ change }) => change);
}

describe.each([
  {
    what: 'a correction of an earlier snapshot',
    dumps: [
      ['10-31', QUIET],
      ['11-10', QUIET],
      ['11-20', QUIET],
      ['11-10', withAdmins(CY)],
    ],
  },
  {
    what: 'the last of three snapshots of one instant',
    dumps: [
      ['10-31', QUIET],
      ['11-10', QUIET],
      ['11-20', QUIET],
      ['11-10', withAdmins('user:dee@example.com')],
      ['11-10', withAdmins(CY)],
    ],
  },
  {
    what: 'a correction of a snapshot that was itself late',
    dumps: [
      ['10-31', QUIET],
      ['11-20', QUIET],
      ['11-10', QUIET],
      ['11-10', withAdmins(CY)],
    ],
  },
  {
    what: 'a late snapshot',
    dumps: [
      ['10-31', QUIET],
      ['11-20', QUIET],
      ['11-10', withAdmins(CY)],
    ],
  },
])('an administrator whom only $what shows', ({ dumps }) => {
  test('is there for queries until the next snapshot', async () => {
    const fleet = await imported(...dumps);
    expect(subjectsOf(await fleet.adminsOn('11-09'))).toEqual([]);
    expect(subjectsOf(await fleet.adminsOn('11-14'))).toEqual([CY]);
    expect(subjectsOf(await fleet.adminsOn('11-20'))).toEqual([]);
    expect(subjectsOf(await fleet.findings('--check', 'cluster-admin', '--at', '2026-11-14'))).toEqual([CY]);
    const { clusters } = await fleet.json('diff', '--since', '2026-11-15', '--at', '2026-11-30');
    expect(clusters[0].grants).toMatchObject([{ change: 'removed', subject: CY }]);
  });

  test('has the same dates in the history, the report and the pack', async () => {
    const fleet = await imported(...dumps);
    expect(await eventsOf(fleet, CY)).toEqual([
      ['added', '2026-11-10'],
      ['removed', '2026-11-20'],
    ]);
    expect(await changesOf(fleet, CY)).toEqual(['transient']);
    const pack = await fleet.pack('2026-11');
    expect(pack.rows('grants/people.csv').filter(({ subject }) => subject === CY)).toMatchObject([
      { 'first seen': '2026-11-10T09:00:00.000Z', 'gone by': '2026-11-20T09:00:00.000Z' },
    ]);
    expect(subjectsOf(pack.rows('findings.csv'))).toContain(CY);
  });
});

test('a correction that is in force at the end of a month is what its report and review rest on', async () => {
  const fleet = await imported(['10-31', QUIET], ['11-10', QUIET], ['12-10', QUIET], ['11-10', withAdmins(CY)]);
  expect(subjectsOf((await reportOn(fleet, '2026-11')).cases.fixNow)).toEqual([CY]);
  const out = fleet.newFolder();
  await fleet.json('review', 'start', '--period', '2026-11', '--out', out);
  expect(filesIn(out).flatMap((file) => readCsv(join(out, file)).map(({ Subject }) => Subject))).toContain(CY);
});

test('a snapshot that a correction replaced is not in force, and is still in the history', async () => {
  const fleet = await imported(['10-31', QUIET], ['11-10', withAdmins(CY)], ['11-20', QUIET], ['11-10', QUIET]);
  expect(await fleet.adminsOn('11-14')).toEqual([]);
  expect(await fleet.findings('--check', 'cluster-admin', '--at', '2026-11-14')).toEqual([]);
  expect(await eventsOf(fleet, CY)).toEqual([
    ['added', '2026-11-10'],
    ['removed', '2026-11-10'],
  ]);
  expect(await changesOf(fleet, CY)).toEqual(['transient']);
});

test('a correction of the latest snapshot is in force today', async () => {
  const fleet = await imported(['11-10', QUIET], ['11-20', QUIET], ['11-20', withAdmins(CY)]);
  expect(subjectsOf((await fleet.json('who-can', 'delete', 'nodes')).subjects)).toEqual([CY]);
  expect(subjectsOf(await fleet.adminsOn('11-25'))).toEqual([CY]);
  expect(subjectsOf(await fleet.findings('--check', 'cluster-admin'))).toEqual([CY]);
});

test('a dump that is read again is not a new snapshot', async () => {
  const fleet = newFleet();
  const dump = fleet.from({ prod: withAdmins(CY) });
  for (const day of ['11-01', '11-20']) await fleet.on(day).json('snapshot', ...dump);
  const { coverage } = await reportOn(fleet.on('12-01'), '2026-11');
  expect(coverage.map(({ snapshots, takenAt }) => [snapshots, dayOf(takenAt)])).toEqual([[1, '2026-11-01']]);
  expect(await eventsOf(fleet, CY)).toEqual([['baseline', '2026-11-01']]);
});

describe("days before the ledger's first entry", () => {
  const [OLD, NEW] = ['user:old@example.com', 'user:new@example.com'];
  const prod = withAdmins('group:admins');

  test.each([
    ['in the same month', '2026-12-20T09:00:00Z'],
    ['after it', '2027-01-04T09:00:00Z'],
  ])('have the same group members in the pack as in who-can, when imported %s', async (_, recordedAt) => {
    const fleet = newFleet();
    fleet.at(recordedAt);
    fleet.roster('old@example.com,,admins,no', 'new@example.com,,,no');
    for (const day of ['01', '04', '07', '10']) await fleet.snapshot({ prod }, '--taken-at', `2026-12-${day}T09:00Z`);
    fleet.roster('old@example.com,,,no', 'new@example.com,,admins,no');
    await fleet.snapshot({ prod }, '--taken-at', '2026-12-11T09:00Z');

    const spells = (await fleet.afterwards().pack('2026-12')).rows('grants/group-members.csv');
    for (const [day, member] of [
      ['12-01', OLD],
      ['12-07', OLD],
      ['12-10', OLD],
      ['12-12', NEW],
      ['12-31', NEW],
    ]) {
      const noon = `2026-${day}T12:00:00.000Z`;
      const inPack = spells.filter(({ from, until }) => from <= noon && (!until || until > noon));
      expect((await fleet.adminsOn(day))[0].members, day).toEqual([member]);
      expect(
        inPack.map((spell) => spell.member),
        day,
      ).toEqual([member]);
    }
  });
});
