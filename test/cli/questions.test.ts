import { afterAll, beforeAll, expect, test } from 'vitest';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { newProject, openProject } from '../support/project.ts';

const project = openProject({ identity: { roster: 'roster.csv' } });
afterAll(project.remove);
beforeAll(async () => {
  project.write('roster.csv', 'user,aliases,groups\ncy,cyril,sre\nmax,,system:masters');
  await project.snapshot({
    prod: [
      clusterRole('named', allow('get', 'core', 'secrets', ['tls']), allow('get', 'argoproj.io', 'applications'), {
        verbs: ['get'],
        nonResourceURLs: ['/logs/*'],
      }),
      bind('user:root', 'cluster-admin', 'shop'),
      bind('user:ana', 'edit', 'shop'),
      bind('user:ben', 'named'),
      bind('group:sre', 'view'),
      bind('group:system:serviceaccounts:ci', 'view', 'shop'),
    ],
    dev: [bind('user:dev', 'cluster-admin')],
  });
});

// The answers are those of kube-apiserver to the real request.
test.each([
  ['create deploy -n shop --as ana', 0],
  ['create Deployment.v1.apps -n shop --as ana', 0],
  ['create deployments.apps --as ana', 1],
  ['create pods/exec -n shop --as ana', 0],
  ['create pods/exec -n shop --as cy --as-group sre', 1],
  ['get po --subresource log --as cy --as-group sre', 0],
  ['get secrets/tls -n x --as ben', 0],
  ['get secrets -n x --as ben', 1],
  ['get applications --as ben', 0],
  ['get /logs/today --as ben', 0],
  ['get /metrics -n shop --as root', 1],
  ['list nodes -n shop --as root', 1],
  ['list namespaces -n shop --as root', 1],
  ['patch ns/shop --as root', 0],
  ['patch ns/web -n shop --as root', 1],
  ['bind clusterroles -n shop --as root', 0],
  ['impersonate users -n shop --as root', 1],
  ['get pods -n shop --as system:serviceaccount:ci/x', 1],
  ['get pods -n shop --as system:serviceaccount:ci:x', 0],
  ['get pods -n shop --as serviceaccount:ci/x --as-group other', 1],
  ['delete nodes --as eve --as-group system:masters', 0],
  ['get secretz --as ana', 2],
  ['get pods', 2],
])('can-i %s', async (question, code) => {
  expect((await project.run('can-i', ...question.split(' '), '--cluster', 'prod')).code).toBe(code);
});

test('an answer shows its binding and role, and a no points to a group that the user is in', async () => {
  const ask = async (user) =>
    (await project.run('can-i', 'get', 'pods', '-n', 'shop', '--as', user, '--cluster', 'prod')).out;
  expect(await ask('ana')).toMatch(/^yes\n.*\n.*ClusterRole\/edit by RoleBinding\/user:ana-edit in shop/);
  for (const name of ['cy', 'CY', 'cyril']) expect(await ask(name)).toMatch(/^no\n.*\n.*member of group:sre/);
});

test('--list points to the namespaces and groups that hold more', async () => {
  const list = async (...args) => (await project.run('can-i', '--list', '--cluster', 'prod', '--as', ...args)).out;
  expect(await list('root')).toMatch(/^Nothing is granted cluster-wide.\nMore is granted in shop/);
  expect(await list('root', '-n', 'shop')).not.toContain('More is granted');
  expect(await list('cy')).toContain('member of group:sre');
  expect(await list('cy', '--as-group', 'sre')).not.toContain('member of');
});

test('explain knows a member of system:masters, whom no binding names', async () => {
  const { clusters } = await project.json('explain', 'user:max', '--cluster', 'prod');
  expect(clusters).toMatchObject([{ findings: [{ check: 'masters-group' }] }]);
});

test('can-i asks which cluster is meant', async () => {
  expect(await project.run('can-i', '--list', '--as', 'ana')).toMatchObject({
    code: 2,
    err: expect.stringContaining('dev, prod'),
  });
});

test('--batch adds no groups, and answers nothing if a line is bad', async () => {
  const spec = (user, groups) =>
    JSON.stringify({ user, groups, resourceAttributes: { namespace: 'shop', verb: 'get', resource: 'pods' } });
  const batch = (...lines) =>
    project.run('can-i', '--cluster', 'prod', '--batch', project.write('questions.jsonl', lines.join('\r\n')));
  const account = 'system:serviceaccount:ci:x';
  expect((await batch(spec(account), '', spec(account, ['system:serviceaccounts:ci']))).out).toBe(
    '{"allowed": false}\n{"allowed": true}\n',
  );
  expect(await batch(spec('ana'), '{"user": "ana"}')).toMatchObject({
    code: 2,
    out: '',
    err: expect.stringContaining('line 2'),
  });
});

test('who-can covers the fleet, names members, and never leaves narrower grants unsaid', async () => {
  const names = (holders) => holders.map(({ cluster, subject }) => `${cluster} ${subject}`);
  const secrets = await project.json('who-can', 'get', 'secrets');
  expect(names(secrets.subjects)).toEqual(['dev user:dev']);
  expect(names(secrets.narrower)).toEqual(['prod user:ana', 'prod user:ben', 'prod user:root']);
  expect((await project.run('who-can', 'get', 'secrets')).out).toContain(
    '3 more grants allow it only in one namespace or on named objects',
  );
  expect((await project.json('who-can', 'list', 'pods', '--cluster', 'p*')).subjects).toMatchObject([
    { subject: 'group:sre', members: ['user:cy'] },
  ]);
});

test.each(['get secretz', 'read secrets', 'get secrets --cluster stage'])(
  'who-can %s is an error, not an empty list',
  async (question) => {
    expect((await project.run('who-can', ...question.split(' '))).code).toBe(2);
  },
);

test('who-can does not say "nobody" of a misspelt namespace, or of a cluster that was never read', async () => {
  const ask = async (of, ...args) => (await of.run('who-can', 'create', 'pods', ...args)).out;
  expect(await ask(project, '-n', 'shoop')).toContain('No grant names the namespace shoop');
  expect(await ask(project, '-n', 'shop')).not.toContain('No grant names');
  const own = newProject({ clusters: [{ name: 'edge', from: 'edge.json' }] });
  await own.snapshot({ prod: [bind('user:ana', 'view')] });
  expect(await ask(own, '--cluster', 'edge')).toMatch(/^Who can create pods is not known/);
});
