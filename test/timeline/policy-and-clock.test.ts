import { describe, expect, test } from 'vitest';
import { bind } from '../support/manifests.ts';
import { reportOn } from '../support/reports.ts';
import { CONFIG, dayOf, newFleet, QUIET } from './support.ts';

const LEE = 'user:lee@example.com';
const HERE = 'lee@example.com,,,no';
const GONE = 'lee@example.com,,,yes';
const leeHolds = (metadata?) => [...QUIET, bind(LEE, 'pod-reader', 'shop', metadata)];
const leeHoldsUntil = (expires) =>
  leeHolds({
    annotations: {
      'rbac-ledger.io/expires': expires,
      'rbac-ledger.io/owner': 'ops@example.com',
      'rbac-ledger.io/approver': 'ciso@example.com',
    },
  });

/** Both clusters are read on 1 November, and `factory` is not read again. */
async function readOnce(factory, row = HERE) {
  const fleet = newFleet();
  fleet.roster(row);
  await fleet.on('11-01').alertsOfRun({ prod: QUIET, factory });
  return fleet;
}

describe.each([
  {
    what: 'its user leaves',
    check: 'departed-user',
    factory: leeHolds(),
    change: (fleet) => fleet.roster(GONE),
  },
  {
    what: 'the last day of its user passes',
    check: 'departed-user',
    factory: leeHolds(),
    row: 'lee@example.com,,,2026-11-09',
  },
  {
    what: 'a temporary grant expires',
    check: 'temporary-overdue',
    factory: leeHoldsUntil('2026-11-10T06:00:00Z'),
  },
])('on a cluster that is not read again, when $what', ({ check, factory, row, change }) => {
  const open = { check, cluster: 'factory', subject: LEE, severity: 'critical', status: 'fix-now' };

  async function november() {
    const fleet = await readOnce(factory, row);
    const alerts = [await fleet.on('11-05').alertsOfRun({ prod: QUIET })];
    change?.(fleet);
    for (const day of ['11-10', '11-11', '11-30']) alerts.push(await fleet.on(day).alertsOfRun({ prod: QUIET }));
    return { fleet: fleet.on('12-01'), alerts };
  }

  test('the finding is open from that day on, and not before', async () => {
    const { fleet } = await november();
    expect(await fleet.findings('--check', check, '--at', '2026-11-08')).toEqual([]);
    expect(await fleet.findings('--check', check, '--at', '2026-11-10')).toMatchObject([open]);
    const today = await fleet.findings('--check', check);
    expect(today).toMatchObject([open]);
    expect(dayOf(today[0].firstSeen)).toBe('2026-11-10');
  });

  test("the month's report asks for it to be fixed", async () => {
    const { verdict, cases, actions } = await reportOn((await november()).fleet, '2026-11');
    expect(verdict.level).toBe('act-now');
    expect(cases.fixNow).toMatchObject([{ subject: LEE, checks: [check], clusters: ['factory'] }]);
    expect(actions[0].what).toContain(LEE);
  });

  test("the month's pack has it", async () => {
    const pack = await (await november()).fleet.pack('2026-11');
    expect(pack.rows('findings.csv').filter((each) => each.check === check)).toMatchObject([open]);
  });

  test('the first run after it alerts, and no other', async () => {
    const { alerts } = await november();
    expect(alerts.map((text) => text.includes('lee@example.com'))).toEqual([false, true, false, false]);
    expect(alerts[1]).toContain('factory');
  });

  test('reading the cluster at last does not alert again', async () => {
    const { fleet, alerts } = await november();
    expect(alerts[1]).toContain('lee@example.com');
    expect(await fleet.on('12-02').alertsOfRun({ prod: QUIET, factory })).not.toContain('lee@example.com');
  });
});

test('a grant that expires after the last run of a month is overdue at its end', async () => {
  const fleet = await readOnce(leeHoldsUntil('2026-11-28T12:00:00Z'));
  fleet.on('12-01');
  expect(await fleet.findings('--check', 'temporary-overdue', '--at', '2026-11-28T11:00:00Z')).toEqual([]);
  expect(await fleet.findings('--check', 'temporary-overdue', '--at', '2026-11-28T13:00:00Z')).toHaveLength(1);
  expect((await reportOn(fleet, '2026-11')).verdict.level).toBe('act-now');
});

test('someone who comes back is no longer a finding on a cluster that is not read again', async () => {
  const fleet = await readOnce(leeHolds(), GONE);
  fleet.roster(HERE);
  await fleet.on('11-10').snapshot({ prod: QUIET });
  fleet.on('12-01');
  expect(await fleet.findings('--check', 'departed-user', '--at', '2026-11-09')).toHaveLength(1);
  expect(await fleet.findings('--check', 'departed-user', '--at', '2026-11-10')).toEqual([]);
  expect((await reportOn(fleet, '2026-11')).cases.fixNow).toEqual([]);
});

test('a change of the config counts on a cluster that is not read again', async () => {
  const fleet = await readOnce(leeHolds());
  fleet.configure({ ...CONFIG, identity: { ...CONFIG.identity, users: '*@corp.example' } });
  await fleet.on('11-10').snapshot({ prod: QUIET });
  fleet.on('12-01');
  expect(await fleet.findings('--check', 'foreign-identity', '--at', '2026-11-09')).toEqual([]);
  expect(await fleet.findings('--check', 'foreign-identity', '--at', '2026-11-10')).toMatchObject([{ subject: LEE }]);
  expect((await reportOn(fleet, '2026-11')).checks.map(({ id }) => id)).toContain('foreign-identity');
});

test('a change of the roster does not reach back into a month that has ended', async () => {
  const fleet = await readOnce(leeHolds());
  fleet.roster(GONE);
  await fleet.on('12-02').snapshot({ prod: QUIET });
  expect((await reportOn(fleet, '2026-11')).cases.fixNow).toEqual([]);
});

test('each leaving date and each expiry dates its own finding, whenever one asks', async () => {
  const fleet = newFleet();
  fleet.roster('lee@example.com,,,2026-11-05', 'max@example.com,,,2026-11-20', 'nobody@example.com,,,2026-11-27');
  const until = (name, expires) =>
    bind(`group:${name}`, 'pod-reader', 'shop', { annotations: leeHoldsUntil(expires).at(-1).metadata.annotations });
  const [early, late] = [until('early', '2026-11-03T12:00:00Z'), until('late', '2026-11-25T12:00:00Z')];

  await fleet.on('11-01').snapshot({ prod: [...leeHolds(), bind('user:max@example.com', 'pod-reader'), early, late] });
  const right = {
    'group:early': '2026-11-03',
    [LEE]: '2026-11-06',
    'user:max@example.com': '2026-11-21',
    'group:late': '2026-11-25',
  };
  const dates = (rows) => Object.fromEntries(rows.map(({ subject, firstSeen }) => [subject, dayOf(firstSeen)]));
  const critical = (...args) => fleet.findings('--severity', 'critical', ...args);
  fleet.on('12-02');
  expect(dates(await critical('--at', '2026-11-30'))).toEqual(right);
  expect(dates(await critical())).toEqual(right);
  expect(dates((await reportOn(fleet, '2026-11')).cases.fixNow)).toEqual(right);
  await fleet.snapshot({ other: QUIET });
  expect(dates(await critical())).toEqual(right);
});
