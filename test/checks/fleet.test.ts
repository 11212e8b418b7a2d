import { expect, test } from 'vitest';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

async function found(project, check, clusters) {
  await project.snapshot(clusters);
  const { findings } = await project.json('findings', '--check', check);
  return findings.map(({ cluster, subject, severity }) => `${cluster} ${subject} ${severity}`);
}

test('cluster-mismatch is reported on the strong side, and is worse in production', async () => {
  const clusters = {
    dev: [bind('group:a', 'view'), bind('group:b', 'cluster-admin'), bind('group:c', 'edit')],
    prod: [bind('group:a', 'cluster-admin'), bind('group:b', 'view'), bind('group:c', 'cluster-admin')],
  };
  expect(await found(newProject(), 'cluster-mismatch', clusters)).toEqual([
    'dev group:b high',
    'prod group:a critical',
  ]);
});

test('with a roster it finds a person whose two groups differ, and reports a group only once', async () => {
  const project = newProject({ identity: { roster: 'roster.csv' } });
  project.write('roster.csv', 'user,groups\nana,"viewers, admins"\nben,both\ncy,admins');
  const clusters = {
    a: [bind(['group:viewers', 'group:both'], 'view')],
    b: [bind(['group:admins', 'group:both'], 'cluster-admin')],
  };
  expect((await found(project, 'cluster-mismatch', clusters)).sort()).toEqual(['b group:both high', 'b user:ana high']);
});

test('role-drift is reported where a role differs from most, and not for the same meaning', async () => {
  const having = (...rules) => [clusterRole('ops', ...rules), bind('group:ops', 'ops')];
  const clusters = {
    a: having(allow('get list', 'core', 'pods')),
    b: having(allow('list', 'core', 'pods'), allow('get', 'core', 'pods')),
    c: having(allow('get list watch', 'core', 'pods')),
  };
  expect(await found(newProject(), 'role-drift', clusters)).toEqual(['c group:ops low']);
});

test('a mismatch is resolved by a later snapshot, but not while its cluster is unreadable', async () => {
  const project = newProject();
  await project.snapshot({ a: [bind('group:g', 'view')], b: [bind('group:g', 'cluster-admin')] });
  await project.run(
    'snapshot',
    ...project.from({ a: [bind('group:g', 'edit')] }),
    '--from',
    `b=${project.write('bad.yaml', '{')}`,
  );
  expect((await project.json('findings', '--check', 'cluster-mismatch')).findings).toHaveLength(1);
  expect(await found(project, 'cluster-mismatch', { b: [bind('group:g', 'cluster-admin')] })).toEqual([]);
});
