import { DateTime } from 'luxon';
import { describe, expect, test } from 'vitest';
import { reportOn, rowsOf } from '../support/reports.ts';
import { freePort } from '../support/servers/process.ts';
import { CONFIG, newFleet, QUIET, withAdmins } from './support.ts';

const NOVEMBER = Array.from({ length: 30 }, (_, index) => `11-${String(index + 1).padStart(2, '0')}`);
const DAILY = ['10-31', ...NOVEMBER];

describe('a report is complete exactly when its pack has no gaps', () => {
  test.each([
    { what: 'two snapshots of a monthly cluster', maxAge: '35d', days: ['11-01', '11-20'], complete: true },
    { what: 'the same, with one from the month before', maxAge: '35d', days: ['10-20', '11-20'], complete: true },
    {
      what: 'a run every other day under 3d',
      maxAge: '3d',
      days: DAILY.filter((_, at) => at % 2 === 0),
      complete: true,
    },
    { what: 'a run every day', maxAge: '2d', days: DAILY, complete: true },
    {
      what: 'a day without a run under 2d',
      maxAge: '2d',
      days: DAILY.filter((day) => day !== '11-12'),
      complete: false,
    },
    { what: 'a record that begins within the month', maxAge: '35d', days: ['11-10', '11-20'], complete: false },
    { what: 'a cluster that was stale for a time', maxAge: '10d', days: ['10-31', '11-25'], complete: false },
    { what: 'a cluster that is stale at the end', maxAge: '10d', days: ['10-31', '11-05'], complete: false },
  ])('$what', async ({ maxAge, days, complete }) => {
    const fleet = newFleet({ maxAge });
    for (const day of days) await fleet.on(day).snapshot({ prod: QUIET });
    const { verdict } = await reportOn(fleet.on('12-01'), '2026-11');
    const { gaps } = await fleet.pack('2026-11');
    expect({ report: verdict.complete, pack: gaps.length === 0 }, gaps.join('\n')).toEqual({
      report: complete,
      pack: complete,
    });
  });

  test.each([
    {
      what: 'a cluster was unreadable for a time',
      gap: /prod was unreadable/,
      middle: (fleet) =>
        fleet.snapshot({ lab: QUIET }, '--from', `prod=${fleet.write('cut-short.json', '{"items": [')}`),
    },
    {
      what: 'a cluster was first read in the month',
      gap: /edge was not on record/,
      middle: (fleet) => fleet.snapshot({ edge: QUIET }),
    },
  ])('neither is when $what', async ({ middle, gap }) => {
    const fleet = newFleet();
    await fleet.on('10-31').snapshot({ prod: QUIET, lab: QUIET });
    await middle(fleet.on('11-10'));
    await fleet.on('11-20').snapshot({ prod: QUIET });
    const { verdict } = await reportOn(fleet.on('12-01'), '2026-11');
    expect((await fleet.pack('2026-11')).gaps).toContainEqual(expect.stringMatching(gap));
    expect(verdict.complete).toBe(false);
  });
});

describe('a period starts where the last one ended', () => {
  const [TOKYO, LOS_ANGELES] = [{ timeZone: 'Asia/Tokyo' }, { timeZone: 'America/Los_Angeles' }];

  /** The first and last minute that a pack says that it covers. */
  function boundsOf(pack) {
    const statement = /From (\S+ \d\d:\d\d).* to (\S+ \d\d:\d\d).*Days are those of (\S+)\./;
    const [, from, to, zone] = statement.exec(pack.text('completeness.txt'));
    return [from, to].map((time) => DateTime.fromFormat(time, 'yyyy-MM-dd HH:mm', { zone }).toMillis());
  }

  describe.each([
    { what: 'Tokyo to Los Angeles', before: TOKYO, after: LOS_ANGELES, periods: ['2026-10', '2026-11', '2026-12'] },
    { what: 'Los Angeles to Tokyo', before: LOS_ANGELES, after: TOKYO, periods: ['2026-10', '2026-11', '2026-12'] },
    { what: 'Tokyo to Los Angeles, by quarter', before: TOKYO, after: LOS_ANGELES, periods: ['2026-Q3', '2026-Q4'] },
    { what: 'a later fiscal year', before: {}, after: { fiscalYearStart: 2 }, periods: ['2026-Q3', '2026-Q4'] },
    { what: 'an earlier fiscal year', before: { fiscalYearStart: 2 }, after: {}, periods: ['2026-Q3', '2026-Q4'] },
  ])('after the change: $what', ({ before, after, periods }) => {
    async function story() {
      const fleet = newFleet(before);
      for (const day of ['06-20', '07-20', '08-20', '09-20', '10-20']) await fleet.on(day).snapshot({ prod: QUIET });
      fleet.configure({ ...CONFIG, ...after });
      for (const day of ['11-10', '12-10', '12-30']) await fleet.on(day).snapshot({ prod: QUIET });
      const reports = [];
      for (const period of periods) reports.push(await reportOn(fleet.afterwards(), period));
      return { fleet, reports };
    }

    test('in the reports', async () => {
      const { reports } = await story();
      expect(reports.slice(1).map(({ start }) => start)).toEqual(reports.slice(0, -1).map(({ end }) => end));
    });

    test('in the packs, which have the bounds of the reports', async () => {
      const { fleet, reports } = await story();
      for (const [index, { name, start, end }] of reports.entries()) {
        const first = Date.parse(reports[index - 1]?.end ?? start);
        expect(boundsOf(await fleet.pack(name)), name).toEqual([first, Date.parse(end) - 60_000]);
      }
    });
  });

  test.each([
    ['Tokyo to Los Angeles', TOKYO, LOS_ANGELES, { '2026-10': [], '2026-11': ['transient'] }],
    ['Los Angeles to Tokyo', LOS_ANGELES, TOKYO, { '2026-10': ['transient'], '2026-11': [] }],
  ])('access in the hours between the zones is in one report, from %s', async (_, before, after, expected) => {
    const fleet = newFleet(before);
    for (const day of ['09-20', '10-20']) await fleet.on(day).snapshot({ prod: QUIET });
    await fleet.on('10-31', '18:00').snapshot({ prod: withAdmins('user:cy@example.com') });
    await fleet.on('10-31', '22:00').snapshot({ prod: QUIET });
    fleet.configure({ ...CONFIG, ...after });
    await fleet.on('11-10').snapshot({ prod: QUIET });
    for (const [period, changes] of Object.entries(expected)) {
      const rows = rowsOf(await reportOn(fleet.afterwards(), period), 'changes');
      expect(
        rows.map(({ change }) => change),
        period,
      ).toEqual(changes);
    }
  });
});

describe('a renamed cluster in a pack', () => {
  async function environmentIn(period, ...names) {
    const fleet = newFleet();
    await fleet.on('10-31').snapshot({ [names[0]]: QUIET });
    for (const [index, name] of names.slice(1).entries()) {
      expect((await fleet.on(`11-1${index * 3}`).run('cluster', 'rename', names[index], name)).code).toBe(0);
      await fleet.on(`11-1${index * 3 + 1}`).snapshot({ [name]: QUIET });
    }
    await fleet.on('12-10').snapshot({ [names.at(-1)]: QUIET });
    const statement = (await fleet.afterwards().pack(period)).text('completeness.txt');
    return /- \S+ \(([^;)]+).*grants? at first/.exec(statement)[1];
  }

  test.each([
    ['2026-11', ['prod-b', 'shop-b']],
    ['2026-Q4', ['prod-b', 'shop-b']],
    ['2026-10', ['prod-b', 'shop-b']],
    ['2026-11', ['shop-b', 'prod-b']],
    ['2026-11', ['shop-a', 'prod-b', 'shop-b']],
  ])('of %s is production if one of %j said so on a day of it', async (period, names) => {
    expect(await environmentIn(period, ...names)).toBe('production');
  });

  test('is not production for a name that it had lost before the pack begins', async () => {
    expect(await environmentIn('2026-12', 'prod-b', 'shop-b')).not.toBe('production');
  });
});

describe('a dump from before a failure', () => {
  async function afterFailure(fail) {
    const fleet = newFleet();
    await fleet.on('10-30').snapshot({ prod: QUIET });
    await fail(fleet.on('11-10'));
    await fleet.on('11-29').snapshot({ prod: QUIET }, '--taken-at', '2026-11-02T09:00:00Z');
    return fleet.on('12-02');
  }
  const gate = async (fleet) => (await fleet.run('findings', '--fail-on', 'high')).code;

  test('does not end an outage of the cluster', async () => {
    const fleet = await afterFailure(async ({ run, write }) => {
      const file = write('kubeconfig', {
        clusters: [{ name: 'prod', cluster: { server: `https://127.0.0.1:${await freePort()}` } }],
        users: [{ name: 'prod', user: { token: 'unused' } }],
        contexts: [{ name: 'prod', context: { cluster: 'prod', user: 'prod' } }],
      });
      expect((await run('snapshot', '--kubeconfig', file, '--context', 'prod', '--timeout', '1s')).code).toBe(3);
    });
    expect(await gate(fleet)).toBe(3);
    expect((await reportOn(fleet, '2026-11')).verdict.level).toBe('incomplete');
    await fleet.snapshot({ prod: QUIET });
    expect(await gate(fleet)).toBe(0);
  });

  test('ends the failure to import a broken file', async () => {
    const fleet = await afterFailure(async ({ run, write, configure }) => {
      configure({ ...CONFIG, clusters: [{ name: 'prod', from: write('prod.json', '{"cut') }] });
      expect((await run('snapshot')).code).toBe(3);
    });
    expect(await gate(fleet)).toBe(0);
  });
});

test('retiring a cluster that has long gone unread does not make the month clear', async () => {
  const fleet = newFleet({ maxAge: '20d' });
  await fleet.on('10-01').snapshot({ prod: QUIET, edge: QUIET });
  for (const day of ['10-18', '11-01', '11-15', '11-29']) await fleet.on(day).snapshot({ prod: QUIET });
  await fleet.on('11-30').run('cluster', 'retire', 'edge');
  const { verdict, actions } = await reportOn(fleet.on('12-02'), '2026-11');
  expect(verdict).toMatchObject({ level: 'act', brief: 'edge went unread for a time' });
  expect(actions).toMatchObject([{ what: 'Find out why edge went unread', why: '2026-10-01 to 2026-11-30' }]);
});
