import { describe, expect, test } from 'vitest';
import { bind } from '../support/manifests.ts';
import { reportOn, rowsOf } from '../support/reports.ts';
import { admin, dayOf, newFleet, QUIET, subjectsOf, withAdmins } from './support.ts';

const ANA = 'user:ana@example.com';
const ARN = 'arn:aws:iam::111122223333:user/asilva';
const openShiftGroup = (name, users) => ({
  apiVersion: 'user.openshift.io/v1',
  kind: 'Group',
  metadata: { name },
  users,
});

async function throughGroups(fleet, subject, ...args) {
  const history = await fleet.json('history', subject, ...args);
  return history.throughGroups?.map((event) => [dayOf(event.seenAt), event.change, event.subject, event.role]);
}

describe.each([
  {
    source: 'the roster',
    read(fleet, members, objects) {
      fleet.roster(`ana@example.com,,${members.length > 0 ? 'admins' : ''},no`);
      return fleet.snapshot({ prod: objects });
    },
  },
  {
    source: 'an OpenShift Group',
    read: (fleet, members, objects) => fleet.snapshot({ prod: [...objects, openShiftGroup('admins', members)] }),
  },
])('access through a group whose members come from $source', ({ read }) => {
  const BOUND = withAdmins('group:admins');
  const event = (day, change) => [`2026-${day}`, change, 'group:admins', 'ClusterRole/cluster-admin'];

  /** Each step is a day, whether Ana is a member, and the cluster's objects. */
  async function story(...steps) {
    const fleet = newFleet();
    for (const [day, member, objects = BOUND] of steps)
      await read(fleet.on(day), member ? ['ana@example.com'] : [], objects);
    return fleet.on('12-31');
  }

  test('begins when the person joins', async () => {
    const fleet = await story(['12-01', false], ['12-12', true], ['12-20', true]);
    expect(await throughGroups(fleet, ANA)).toEqual([event('12-12', 'added')]);
    expect(await throughGroups(fleet, ANA, '--at', '2026-12-11')).toEqual([]);
  });

  test('ends when the person leaves', async () => {
    const fleet = await story(['12-01', true], ['12-08', false], ['12-20', false]);
    expect(await throughGroups(fleet, ANA)).toEqual([event('12-01', 'baseline'), event('12-08', 'removed')]);
  });

  test('has a spell for each membership', async () => {
    const fleet = await story(['12-01', false], ['12-05', true], ['12-08', false], ['12-12', true]);
    expect(await throughGroups(fleet, ANA)).toEqual([
      event('12-05', 'added'),
      event('12-08', 'removed'),
      event('12-12', 'added'),
    ]);
  });

  test("has the group's dates where those fall within the membership", async () => {
    const fleet = await story(['12-01', true, QUIET], ['12-05', true], ['12-08', true, QUIET], ['12-12', false, QUIET]);
    expect(await throughGroups(fleet, ANA)).toEqual([event('12-05', 'added'), event('12-08', 'removed')]);
  });

  test('leaves out what the group held before the person joined, or after they left', async () => {
    const fleet = await story(
      ['12-01', false],
      ['12-03', false, QUIET],
      ['12-05', true, QUIET],
      ['12-08', false, QUIET],
      ['12-12', false],
    );
    expect(await throughGroups(fleet, ANA)).toEqual([]);
  });
});

test('joining a group counts from that day on a cluster that is not read again', async () => {
  const fleet = newFleet();
  fleet.roster('ana@example.com,,,no');
  await fleet.on('12-01').snapshot({ prod: QUIET, factory: withAdmins('group:admins') });
  fleet.roster('ana@example.com,,admins,no');
  await fleet.on('12-12').snapshot({ prod: QUIET });
  expect(await throughGroups(fleet, ANA)).toEqual([
    ['2026-12-12', 'added', 'group:admins', 'ClusterRole/cluster-admin'],
  ]);
});

const awsAuth = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'aws-auth', namespace: 'kube-system' },
  data: { mapUsers: `- {userarn: "${ARN}", username: asilva, groups: [system:masters]}` },
};

describe.each([
  { what: 'an alias', name: 'user:a.silva', objects: [admin('user:a.silva')] },
  { what: 'another letter case', name: 'user:Ana@Example.com', objects: [admin('user:Ana@Example.com')] },
  { what: "the API server's prefix", name: 'user:oidc:ana@example.com', objects: [admin('user:oidc:ana@example.com')] },
  { what: 'an IAM ARN', name: `iam:${ARN}`, objects: [awsAuth] },
])('a person who has full control under $what', ({ name, objects }) => {
  async function story() {
    const fleet = newFleet();
    fleet.roster(`ana@example.com,a.silva; ${ARN},sre,no`);
    await fleet.on('11-01').snapshot({ prod: [...QUIET, bind(ANA, 'pod-reader', 'shop'), ...objects] });
    return fleet.on('12-01');
  }

  test('has one history, whichever name is asked for', async () => {
    const fleet = await story();
    for (const asked of [ANA, name]) {
      const { events, groups } = await fleet.json('history', asked);
      expect(new Set(subjectsOf(events)), asked).toEqual(new Set([ANA, name]));
      expect(groups, asked).toContain('group:sre');
    }
  });

  test("has one row in the report's tables, under the roster's name", async () => {
    const report = await reportOn(await story(), '2026-11');
    const people = (sheet) => rowsOf(report, sheet).filter(({ subject }) => !subject.startsWith('group:'));
    expect(people('subjects')).toMatchObject([{ subject: ANA, 'strongest access': 'full', roster: 'listed' }]);
    expect(people('privileged').map(Object.values)).toEqual([[ANA, 'full']]);
  });
});

test('one row of the privileged table has each cluster in which a person is known by another name', async () => {
  const fleet = newFleet();
  fleet.roster('ana@example.com,a.silva,,no');
  await fleet.on('11-01').snapshot({ east: withAdmins(ANA), west: withAdmins('user:a.silva') });
  const rows = rowsOf(await reportOn(fleet.on('12-01'), '2026-11'), 'privileged');
  expect(rows.map(Object.values)).toEqual([[ANA, 'full', 'full']]);
});

test.each(['ana@example.com', 'a.silva', 'ANA@example.com'])(
  "an OpenShift Group that lists a person as %s is among the person's groups",
  async (listed) => {
    const fleet = newFleet();
    fleet.roster('ana@example.com,a.silva,sre,no');
    await fleet.on('11-01').snapshot({ prod: [...withAdmins('group:admins'), openShiftGroup('admins', [listed])] });
    for (const asked of [ANA, 'user:a.silva']) {
      const history = await fleet.json('history', asked);
      expect(history.groups.toSorted(), asked).toEqual(['group:admins', 'group:sre']);
      expect(subjectsOf(history.throughGroups).toSorted(), asked).toEqual(['group:admins', 'group:sre']);
    }
  },
);

test('people with like names stay apart', async () => {
  const fleet = newFleet();
  fleet.roster('ana@example.com,,,no', 'diana@example.com,,sre,no');
  await fleet.on('11-01').snapshot({ prod: withAdmins(ANA, 'user:diana@example.com') });
  const { events, groups } = await fleet.json('history', ANA);
  expect([subjectsOf(events), groups]).toEqual([[ANA], []]);
});

test('a person whose main name changes keeps their past under both names', async () => {
  const fleet = newFleet();
  fleet.roster('ana@example.com,,admins,no');
  await fleet.on('11-01').snapshot({ prod: withAdmins('group:admins') });
  fleet.roster('ana.silva@example.com,ana@example.com,admins,no');
  await fleet.on('11-20').snapshot({ prod: withAdmins('group:admins') });
  for (const name of [ANA, 'user:ana.silva@example.com'])
    expect(await throughGroups(fleet, name)).toEqual([
      ['2026-11-01', 'baseline', 'group:admins', 'ClusterRole/cluster-admin'],
    ]);
});
