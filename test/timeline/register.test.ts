import { describe, expect, test } from 'vitest';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { exception, reportOn, rowsOf } from '../support/reports.ts';
import { newFleet, QUIET, withAdmins } from './support.ts';

const ANN = 'user:ann@example.com';
const entry = (expires, more?) => exception('EX-1', 'ann@example.com', expires, { approved: '2026-09-30', ...more });

/** Each step is a day, with a time if it needs one, then the register and the cluster as a run finds them. */
async function story(...steps) {
  const fleet = newFleet();
  for (const [when, register, prod = withAdmins(ANN)] of steps) {
    fleet.register(...register);
    await fleet.on(...when.split(' ')).snapshot({ prod });
  }
  return fleet.afterwards();
}

const versionsIn = async (fleet, period = '2026-Q4') => (await fleet.pack(period)).rows('exceptions.csv');
const statesBy = (column, rows) => rows.map((row) => [row[column], row.state]).sort();
const notesOf = (rows) => rows.map(({ notes }) => notes).join('\n');

describe("a pack's register", () => {
  test('has an entry that was added and removed within a day', async () => {
    const fleet = await story(['09-30', []], ['11-10 10:00', [entry('2027-06-30')]], ['11-10 15:00', []]);
    expect(await versionsIn(fleet)).toMatchObject([{ id: 'EX-1', state: 'withdrawn' }]);
  });

  test('has each version of a day', async () => {
    const fleet = await story(
      ['09-30', [entry('2027-04-30')]],
      ['11-10 10:00', [entry('2027-05-31')]],
      ['11-10 15:00', [entry('2027-06-30')]],
    );
    expect(statesBy('expires', await versionsIn(fleet))).toEqual([
      ['2027-04-30', 'renewed'],
      ['2027-05-31', 'renewed'],
      ['2027-06-30', 'active'],
    ]);
  });

  describe('of an entry that lapsed and was renewed six weeks later', () => {
    const lapsed = () =>
      story(['09-30', [entry('2026-10-31')]], ['12-12', [entry('2027-06-30', { approved: '2026-12-12' })]]);

    test('calls the first version renewed', async () => {
      expect(statesBy('expires', await versionsIn(await lapsed()))).toEqual([
        ['2026-10-31', 'renewed'],
        ['2027-06-30', 'active'],
      ]);
    });

    test('gives the days of the lapse', async () => {
      expect(notesOf(await versionsIn(await lapsed()))).toMatch(/lapsed.*(2026-11-01|4[12] days)/i);
    });
  });

  test('has no lapse for an entry that was renewed in time', async () => {
    const rows = await versionsIn(
      await story(['09-30', [entry('2026-10-31')]], ['10-30', [entry('2027-06-30', { approved: '2026-10-30' })]]),
    );
    expect(rows.map(({ state }) => state).sort()).toEqual(['active', 'renewed']);
    expect(notesOf(rows)).not.toMatch(/lapsed/i);
  });

  test.each([
    ['approver', 'ciso@example.com', 'cto@example.com'],
    ['owner', 'ops@example.com', 'sre@example.com'],
  ])('calls a version amended when its %s was changed', async (field, was, now) => {
    const fleet = await story(['09-30', [entry('2027-06-30')]], ['11-10', [entry('2027-06-30', { [field]: now })]]);
    expect(statesBy(field, await versionsIn(fleet))).toEqual([
      [was, 'amended'],
      [now, 'active'],
    ]);
  });

  test('leaves out a version that was replaced before its time', async () => {
    const renewed = [entry('2027-06-30')];
    const fleet = await story(['09-30', [entry('2027-04-30')]], ['10-20', renewed], ['11-20', renewed]);
    expect(statesBy('expires', await versionsIn(fleet, '2026-11'))).toEqual([['2027-06-30', 'active']]);
  });

  test('says that an entry was outgrown by its role, from when it was', async () => {
    const register = [entry('2027-06-30', { checks: ['secrets-read'] })];
    const reads = (names?) => [
      ...QUIET,
      clusterRole('reader', allow('get', 'core', 'secrets', names)),
      bind(ANN, 'reader'),
    ];
    const narrow = reads(['tls']);
    const fleet = await story(['09-30', register, narrow], ['10-20', register, narrow], ['11-10', register, reads()]);
    expect(await fleet.findings('--check', 'secrets-read', '--status', 'excepted')).toEqual([]);
    expect(notesOf(await versionsIn(fleet, '2026-10'))).not.toMatch(/widened/i);
    expect(notesOf(await versionsIn(fleet))).toMatch(/widened/i);
  });
});

describe.each(['2026-12', '2026-Q4'])('at the end of %s', (period) => {
  const NAMES = ['ann', 'ben', 'cy', 'dee'];
  const REGISTER = [
    exception('EX-1', 'ann@example.com', '2026-12-20'),
    exception('EX-2', 'ben@example.com', '2027-01-15'),
    exception('EX-3', 'cy@example.com', '2027-03-15'),
    exception('EX-4', 'dee@example.com', '2027-08-31'),
    exception('EX-5', 'nobody@example.com', '2027-01-15'),
    exception('EX-6', 'nobody-else@example.com', '2027-03-15'),
  ];
  const prod = withAdmins(...NAMES.map((name) => `user:${name}@example.com`));

  test('an entry has one state in the query, the report and the pack', async () => {
    const fleet = await story(['10-01', REGISTER, prod], ['12-30', REGISTER, prod]);
    const states = statesBy('id', (await fleet.json('exceptions', '--at', '2026-12-31')).exceptions);
    expect(Object.fromEntries(states)).toMatchObject({ 'EX-1': 'expired', 'EX-2': 'expiring', 'EX-5': 'unused' });
    expect(statesBy('id', rowsOf(await reportOn(fleet, period), 'exceptions'))).toEqual(states);
    expect(statesBy('id', await versionsIn(fleet, period))).toEqual(states);
  });

  test('an unused entry is not about to expire', async () => {
    const unused = REGISTER.slice(4);
    const fleet = await story(...['10-01', '10-30', '11-30', '12-30'].map((day) => [day, unused, QUIET]));
    const { exceptions, verdict } = await reportOn(fleet, period);
    expect(exceptions.expiring).toEqual([]);
    expect(`${verdict.text} ${verdict.brief}`).not.toMatch(/expir/);
  });
});
