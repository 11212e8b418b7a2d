import { allow, bind, clusterRole } from './manifests.ts';
import { openProject } from './project.ts';

export const MARKUP = '</script><img src=x onerror="document.title=1"><!--';
export const FORMULA = '=HYPERLINK("x")';
export const HOSTILE_CLUSTER = '../<b>prod</b>';

const ROLES = [
  clusterRole('reader', allow('get list', 'core', 'secrets')),
  clusterRole('lister', allow('list', 'core', 'secrets')),
  clusterRole('one-secret', allow('get', 'core', 'secrets', ['tls'])),
  clusterRole('pods', allow('get', 'core', 'pods')),
];

const madeBy = (manager) => ({
  managedFields: [
    { manager, operation: 'Update', time: '2026-11-01T00:00:00Z', fieldsV1: { 'f:roleRef': {}, 'f:subjects': {} } },
  ],
});

function prodEu(day, extra = []) {
  return [
    ...ROLES,
    clusterRole('support', allow('get', 'core', day >= 18 ? 'configmaps secrets' : 'configmaps')),
    bind('group:system:masters', 'cluster-admin', undefined, { name: 'cluster-admin' }),
    bind('group:sre', 'cluster-admin'),
    bind('serviceaccount:velero/velero', 'reader'),
    bind(`user:${MARKUP}`, 'lister', 'shop', { name: 'markup', ...madeBy(FORMULA) }),
    bind('user:cert@example.com', 'one-secret', 'shop'),
    bind('user:viewer@example.com', 'pods'),
    bind('user:help@example.com', 'support', 'shop'),
    ...(day >= 12 && day < 16 ? [bind('user:temp@example.com', 'reader', 'shop', madeBy('kubectl-create'))] : []),
    ...(day >= 15 ? [bind('user:next@example.com', 'reader', 'shop')] : []),
    ...extra,
  ];
}

const exception = (id, subject, checks, more) => ({
  ...{ id, cluster: 'prod-*', subject, checks: [checks], owner: 'owner@example.com', approver: 'ciso@example.com' },
  ...{ approved: '2026-11-10', expires: '2027-01-31', reason: 'Needed', ...more },
});

/**
 * Daily runs at 09:00 from 10 to 20 November 2026. prod-us is unreadable on the 13th and 14th. On the 14th a recheck at
 * 15:00 sees an intruder, who is gone at 18:00. Bo leaves sre for Cy on the 17th. EX-2 lasts until the 15th.
 */
export async function tellStory(config = {}) {
  const project = openProject({ identity: { roster: 'roster.csv' }, exceptions: { file: 'register.yaml' }, ...config });
  project.write('register.yaml', [
    exception('EX-1', 'group:sre', 'cluster-admin', { reason: `On call ${MARKUP}` }),
    exception('EX-2', 'serviceaccount:velero/velero', 'secrets-read', {
      approver: 'cto@example.com',
      expires: '2026-11-15',
    }),
  ]);
  const heads = {};
  const record = async (time, clusters, ...args) => {
    await project.at(time).snapshot(clusters, ...args);
    heads[time] = (await project.json('verify')).head;
  };
  for (let day = 10; day <= 20; day++) {
    project.write('roster.csv', `user,groups\nana@example.com,sre\n${day < 17 ? 'bo' : 'cy'}@example.com,sre\n`);
    const down = day === 13 || day === 14;
    const clusters = {
      'prod-eu': prodEu(day),
      ...(!down && { 'prod-us': [...ROLES, bind('user:us@example.com', 'reader')] }),
      [HOSTILE_CLUSTER]: [...ROLES, bind('user:viewer@example.com', 'pods')],
      staging: [...ROLES, bind('user:stager@example.com', 'reader')],
    };
    await record(
      `2026-11-${day}T09:00:00Z`,
      clusters,
      ...(down ? ['--from', `prod-us=${project.write('cut.json', '{"items": [')}`] : []),
    );
    if (day !== 14) continue;
    await record('2026-11-14T15:00:00Z', { 'prod-eu': prodEu(day, [bind('user:intruder', 'reader', 'shop')]) });
    await record('2026-11-14T18:00:00Z', { 'prod-eu': prodEu(day) });
  }
  return { project: project.at('2026-12-02T09:00:00Z'), heads };
}
