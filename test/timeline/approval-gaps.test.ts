import { expect, test } from 'vitest';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { exception, pagesOf, reportOn, rowsOf } from '../support/reports.ts';
import { admin, newFleet, QUIET } from './support.ts';

const ANN = 'user:ann@example.com';
const approval = (approved, expires, more = {}) =>
  exception('EX-1', 'ann@example.com', `2026-${expires}`, { approved: `2026-${approved}`, ...more });
const onSecrets = { checks: ['secrets-read'] };
const reader = (verbs, names) => [
  clusterRole('reader', { ...allow(verbs, 'core', 'secrets'), resourceNames: names }),
  bind(ANN, 'reader'),
];

/** Each step may change Ann's row of the roster, the register and what she holds, and then takes a snapshot. */
async function play(steps) {
  const fleet = newFleet();
  let held = [];
  for (const [day, { left, register, holds = held, retire }] of Object.entries({ '10-20': {}, ...steps })) {
    if (left) fleet.roster('ciso@example.com,,,no', `ann@example.com,,,${left}`);
    if (register) fleet.register(...register);
    held = holds;
    fleet.on(day);
    if (retire) await fleet.run('cluster', 'retire', 'prod');
    await fleet.snapshot({ other: QUIET, ...(!retire && { prod: [...QUIET, ...held] }) });
  }
  return fleet.afterwards();
}

const november = (steps) => play({ '10-20': { left: 'no' }, ...steps });

test.each([
  {
    what: 'a leaver who is then listed as present',
    steps: { '10-25': { holds: [bind(ANN, 'pod-reader')] }, '11-03': { left: 'yes' }, '11-28': { left: 'no' } },
    from: '2026-11-03',
  },
  {
    what: 'a reader of secrets who then gets full control, with approval',
    steps: {
      '11-02': { holds: reader('get list') },
      '11-20': { holds: [...reader('get list'), admin(ANN)], register: [approval('11-20', '11-30')] },
      '11-25': { holds: [] },
    },
    from: '2026-11-02',
  },
  {
    what: 'an administrator who is approved just before her cluster is retired',
    steps: {
      '11-02': { holds: [admin(ANN)] },
      '11-27': { register: [approval('11-27', '11-29')] },
      '11-28': { retire: true },
    },
    from: '2026-11-02',
  },
  {
    what: 'an older approval that expires',
    steps: { '10-25': { holds: [admin(ANN)], register: [approval('10-25', '11-05')] }, '11-25': { holds: [] } },
    from: '2026-11-06',
  },
  {
    what: 'an older finding that becomes critical',
    steps: {
      '10-25': { holds: reader('get', ['one']) },
      '11-05': { holds: reader('get list') },
      '11-25': { holds: [] },
    },
    from: '2026-11-05',
  },
  {
    what: 'an administrator who is approved weeks late',
    steps: { '11-02': { holds: [admin(ANN)] }, '11-28': { register: [approval('11-28', '12-31')] } },
    from: '2026-11-02',
  },
  {
    what: 'an approval that lapses and is renewed',
    steps: {
      '10-25': { holds: [admin(ANN)], register: [approval('10-25', '11-02')] },
      '11-27': { register: [approval('11-27', '12-31')] },
    },
    from: '2026-11-03',
  },
  {
    what: 'an approved role that is widened and put back',
    steps: {
      '10-25': { holds: reader('list'), register: [approval('10-25', '12-31', onSecrets)] },
      '11-05': { holds: reader('list watch get') },
      '11-25': { holds: reader('list') },
    },
    from: '2026-11-05',
  },
])('the month asks about $what', async ({ steps, from }) => {
  const fleet = await november(steps);
  const midMonth = await fleet.findings('--at', '2026-11-15', '--status', 'fix-now');
  expect(midMonth).toMatchObject([{ subject: ANN, severity: 'critical' }]);

  const { verdict, cases, actions, paths } = await reportOn(fleet, '2026-11');
  expect(verdict.brief).toMatch(/1 critical case (came and went|had no approval for a time)/);
  const listed = [...cases.resolved, ...cases.unapproved].filter(({ unapprovedOn }) => unapprovedOn);
  expect(listed).toMatchObject([{ subject: ANN, unapprovedOn: from }]);
  expect(actions.map(({ what }) => what)).toContainEqual(expect.stringContaining(`Find out why ${ANN}`));
  expect((await pagesOf(paths.pdf)).join()).toMatch(new RegExp(`with no approval for a time.*${from}`, 's'));
});

test.each([
  ['is removed', { holds: [] }],
  ['is approved', { register: [approval('11-10', '12-31')] }],
])('a case that the month before listed, and that %s, is not asked about again', async (_, fix) => {
  const fleet = await november({ '10-25': { holds: [admin(ANN)] }, '11-10': fix });
  expect((await reportOn(fleet, '2026-10')).verdict.level).toBe('act-now');
  expect((await reportOn(fleet, '2026-11')).verdict.brief).not.toContain('critical');
});

test('the report and the pack say from when a grant that is approved now was not', async () => {
  const fleet = await november({
    '11-02': { holds: [admin(ANN)] },
    '11-18': { register: [approval('11-18', '12-31')] },
  });
  const pack = await fleet.pack('2026-11');
  const hers = (rows) => rows.filter(({ subject }) => subject === ANN);
  expect(hers(pack.rows('grants/people.csv'))[0]['risks and approval']).toMatch(
    /^cluster-admin: Approved.*not approved on 2026-11-02$/,
  );
  for (const rows of [pack.rows('findings.csv'), rowsOf(await reportOn(fleet, '2026-11'), 'findings')])
    expect(hers(rows)).toMatchObject([{ status: 'excepted', detail: 'No exception covered it on 2026-11-02.' }]);
});
