import { describe, expect, test } from 'vitest';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { exception, mailsOf, pagesOf, reportOn, rowsOf } from '../support/reports.ts';
import { newFleet, QUIET, withAdmins } from './support.ts';

const [ANN, BEN] = ['user:ann@example.com', 'user:ben@example.com'];
const approval = (id, name, approved, expires) =>
  exception(id, `${name}@example.com`, `2026-${expires}`, { approved: `2026-${approved}` });
const questions = ({ actions }) => actions.map(({ what }) => what).filter((what) => what.startsWith('Find out why'));

/** The subjects are administrators from 2 to 20 November. `registers` gives the register from each day on. */
async function cameAndWent(subjects, registers) {
  const fleet = newFleet();
  for (const day of ['09-30', '10-20', '11-02', '11-10', '11-15', '11-20', '12-10', '12-30']) {
    if (registers[day]) fleet.register(...registers[day]);
    await fleet.on(day).snapshot({ prod: day >= '11-02' && day < '11-20' ? withAdmins(...subjects) : QUIET });
  }
  return fleet.on('12-31', '23:00');
}

function statuses(rows) {
  const own = rows.filter(({ check = 'cluster-admin' }) => check === 'cluster-admin');
  return Object.fromEntries(own.map(({ subject, status }) => [subject, status]));
}

describe('one administrator was approved while she held the role, and another only after he lost it', () => {
  const ann = approval('EX-1', 'ann', '11-02', '11-30');
  const story = () =>
    cameAndWent([ANN, BEN], { '11-02': [ann], '12-10': [ann, approval('EX-2', 'ben', '12-10', '12-31')] });
  const right = { [ANN]: 'excepted', [BEN]: 'fix-now' };

  test('findings gives each the status that it had when last held', async () => {
    const { findings, closed } = await (await story()).json('findings', '--state', 'resolved', '--at', '2026-12-31');
    expect(statuses([...findings, ...closed])).toEqual(right);
  });

  test("so do the quarter's report and its findings file", async () => {
    const report = await reportOn((await story()).afterwards(), '2026-Q4');
    expect(statuses(report.cases.resolved)).toEqual(right);
    expect(statuses(rowsOf(report, 'findings'))).toEqual(right);
  });

  test('the verdict, the PDF and the mail ask about him, and not about her', async () => {
    const report = await reportOn((await story()).afterwards(), '2026-Q4');
    expect(report.verdict.text).toContain('1 critical case came and went');
    expect(questions(report)).toEqual([expect.stringContaining(BEN)]);
    const mail = (await mailsOf(report)).find(({ to }) => to[0].address === 'audit@example.com');
    for (const text of [(await pagesOf(report.paths.pdf))[0], mail.text.replace(/\s+/g, ' ')]) {
      expect(text).toContain(`Find out why ${BEN}`);
      expect(text).not.toContain(`Find out why ${ANN}`);
    }
  });

  test("the pack's findings agree with its grants", async () => {
    const pack = await (await story()).afterwards().pack('2026-Q4');
    const approvalOf = (who) => pack.rows('grants/people.csv').find(({ subject }) => subject === who);
    expect(approvalOf(ANN)['risks and approval']).toContain('Approved (EX-1');
    expect(approvalOf(BEN)['risks and approval']).toContain('Nobody approved it');
    expect(statuses(pack.rows('findings.csv'))).toEqual(right);
  });
});

test.each([
  {
    what: 'approved, and withdrawn afterwards',
    registers: { '11-02': [approval('EX-1', 'ann', '11-02', '12-31')], '12-10': [] },
    status: 'excepted',
    asked: false,
  },
  {
    what: 'approved, and renewed in time',
    registers: {
      '11-02': [approval('EX-1', 'ann', '11-02', '11-12')],
      '11-10': [approval('EX-1', 'ann', '11-10', '11-25')],
    },
    status: 'excepted',
    asked: false,
  },
  {
    what: 'approved only from its ninth day',
    registers: { '11-10': [approval('EX-1', 'ann', '11-10', '12-31')] },
    status: 'excepted',
    asked: true,
  },
  {
    what: 'with a lapse between two runs',
    registers: {
      '11-02': [approval('EX-1', 'ann', '11-02', '11-11')],
      '11-15': [approval('EX-1', 'ann', '11-15', '12-31')],
    },
    status: 'excepted',
    asked: true,
  },
  {
    what: 'expired, and renewed once it had gone',
    registers: {
      '11-02': [approval('EX-1', 'ann', '11-02', '11-12')],
      '12-10': [approval('EX-1', 'ann', '12-10', '12-31')],
    },
    status: 'fix-now',
    asked: true,
  },
])('a critical case that came and went, $what', async ({ registers, status, asked }) => {
  const report = await reportOn((await cameAndWent([ANN], registers)).afterwards(), '2026-Q4');
  expect(report.cases.resolved).toMatchObject([{ subject: ANN, status }]);
  expect(report.verdict.text.includes('came and went')).toBe(asked);
  expect(questions(report)).toEqual(asked ? [expect.stringContaining(ANN)] : []);
});

describe('a subject with two roles that read secrets', () => {
  const holds = (first, second) => [
    ...QUIET,
    clusterRole('backup', allow('get list', 'core', 'secrets')),
    clusterRole('restore', allow('get list', 'core', 'secrets configmaps')),
    bind(ANN, 'backup', undefined, { name: first }),
    bind(ANN, 'restore', undefined, { name: second }),
  ];
  const open = ({ cases }) => [...cases.fixNow, ...cases.fixBy, ...cases.notes];

  test.each([
    ['one binding is renamed', ['z', 'b']],
    ['the bindings swap names', ['b', 'a']],
  ])('stays one case when %s', async (_, names) => {
    const fleet = newFleet();
    await fleet.on('10-20').snapshot({ prod: holds('a', 'b') });
    const { clusters } = await fleet.on('11-10').snapshot({ prod: holds(...names) });
    expect(clusters[0].counts).toMatchObject({ added: 0, removed: 0, changed: 0 });

    const [october, november] = [await reportOn(fleet.on('12-01'), '2026-10'), await reportOn(fleet, '2026-11')];
    expect(november.trend.movement).toMatchObject({ opened: 0, closed: 0 });
    expect(open(november)).toMatchObject([{ subject: ANN, role: open(october)[0].role, isNew: false }]);
    expect(november.cases.resolved).toEqual([]);
  });

  test('is one case in two clusters that name the bindings differently', async () => {
    const fleet = newFleet();
    await fleet.on('11-01').snapshot({ east: holds('a', 'b'), west: holds('b', 'a') });
    expect(open(await reportOn(fleet.on('12-01'), '2026-11'))).toMatchObject([{ clusters: ['east', 'west'] }]);
  });
});

describe('an administrator of prod who is a viewer elsewhere', () => {
  const viewer = [...QUIET, bind(ANN, 'view')];

  async function confirmations(others, retired, readAgain?) {
    const fleet = newFleet();
    for (const day of ['10-31', '11-05']) await fleet.on(day).snapshot({ prod: withAdmins(ANN), ...others });
    for (const name of retired)
      expect((await fleet.on('11-10').run('cluster', 'retire', name, '--reason', 'Closed')).code).toBe(0);
    if (readAgain) await fleet.on('11-20').snapshot(readAgain);
    const { actions } = await reportOn(fleet.on('12-01'), '2026-11');
    return actions.map(({ what }) => what).filter((what) => what.startsWith('Confirm that'));
  }

  test('when that cluster is retired, the action names it', async () => {
    expect(await confirmations({ staging: viewer }, ['staging'])).toEqual([
      expect.stringMatching(/^Confirm that staging is gone/),
    ]);
  });

  test('it still does once prod has been read again', async () => {
    expect(await confirmations({ staging: viewer }, ['staging'], { prod: withAdmins(ANN) })).toEqual([
      expect.stringMatching(/^Confirm that staging is gone/),
    ]);
  });

  test('when two such clusters are retired, no action says that prod is gone', async () => {
    const actions = (await confirmations({ staging: viewer, qa: viewer }, ['qa', 'staging'])).join('\n');
    expect(actions).toContain('staging');
    expect(actions).not.toContain('prod');
  });

  test('when prod is retired, the action names prod', async () => {
    const actions = (await confirmations({ staging: viewer }, ['prod'])).join('\n');
    expect(actions).toContain('Confirm that prod is gone');
    expect(actions).not.toContain('staging');
  });
});
