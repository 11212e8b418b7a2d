import pMap from 'p-map';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { randomFrom } from '../../bench/generate.ts';
import { bundledIn } from '../support/bundle.ts';
import { bind, clusterRole, namespace, role } from '../support/manifests.ts';
import { openProject } from '../support/project.ts';
import { type Kubernetes, startKubernetes } from '../support/servers/kubernetes.ts';

const SEED = Number(process.env.TEST_SEED ?? 20_270_102);
const { next, below, pick, some } = randomFrom(SEED);

const NAMESPACES = ['a', 'b', 'c'];
const VERBS = ['get', 'list', 'create', 'delete', 'bind', 'GET', 'impersonate:user-info', '*'];
const GROUPS = ['', '', 'apps', 'core', '*.k8s.io', 'rbac.authorization.k8s.io', '*'];
const RESOURCES = [
  'pods',
  'pods/exec',
  'pods/log',
  '*/exec',
  'pods/*',
  '*/*',
  'secrets',
  'Secrets',
  'nodes',
  'deployments',
  'deployments/exec',
  '*',
];
const NAMES = ['one', 'two', '*', ''];
const URLS = ['/logs', '/logs/*', '/log*', '/logs/**', '/metrics', '*'];
const PATHS = ['/logs', '/logs/', '/logs/today', '/login', '/metrics', '/healthz', '/', '*'];
const ACCOUNTS = NAMESPACES.flatMap((home) => ['web', 'job', 'default'].map((name) => `${home}:${name}`));
const USERS = [
  ...Array.from({ length: 20 }, (_, index) => `user-${index}`),
  '名 <b>"x"',
  'system:anonymous',
  ...ACCOUNTS.map((each) => `system:serviceaccount:${each}`),
];
const TEAMS = [...Array.from({ length: 10 }, (_, index) => `team-${index}`), 'user-1', 'system:serviceaccounts:a'];

function rules(urls) {
  return Array.from({ length: below(5) }, () =>
    urls && next() < 0.2
      ? { verbs: some(VERBS, 3), nonResourceURLs: some(URLS, 2) }
      : {
          verbs: some(VERBS, 3),
          apiGroups: some(GROUPS, 2),
          resources: some(RESOURCES, 3),
          ...(next() < 0.3 && { resourceNames: some(NAMES, 2) }),
        },
  );
}

function subject(inRoleBinding) {
  const [home, name] = pick(ACCOUNTS).split(':');
  return pick([
    { kind: 'User', name: pick(USERS) },
    { kind: 'User', name: pick(USERS), namespace: home },
    { kind: 'Group', name: pick(TEAMS) },
    { kind: 'ServiceAccount', name, namespace: inRoleBinding && next() < 0.5 ? undefined : home },
  ]);
}

function objects() {
  const bindings = Array.from({ length: 450 }, (_, index) => {
    const scope = next() < 0.25 ? undefined : pick(NAMESPACES);
    // Some of the roles named do not exist.
    const held =
      scope && next() < 0.5
        ? `Role/r${below(12)}`
        : pick([`r${below(45)}`, `r${below(45)}`, `r${below(45)}`, 'view', 'edit']);
    return {
      ...bind([], held, scope, { name: `b${index}` }),
      subjects: Array.from({ length: below(3) }, () => subject(!!scope)),
    };
  });
  return [
    ...NAMESPACES.flatMap((name) => [
      namespace(name),
      ...Array.from({ length: 10 }, (_, index) => role(name, `r${index}`, ...rules(false))),
    ]),
    ...Array.from({ length: 40 }, (_, index) => clusterRole(`r${index}`, ...rules(true))),
    ...bindings,
  ];
}

function question() {
  const [resource, subresource] = pick(RESOURCES).split('/');
  const groups = next() < 0.3 ? [] : some([...TEAMS, 'system:authenticated', 'system:unauthenticated'], 2);
  const asked =
    next() < 0.15
      ? { nonResourceAttributes: { verb: pick(VERBS), path: pick(PATHS) } }
      : {
          resourceAttributes: {
            namespace: pick([...NAMESPACES, '', 'other']),
            verb: pick(VERBS),
            group: pick(GROUPS),
            resource,
            subresource,
            name: pick([...NAMES, 'other']),
          },
        };
  return { user: pick(USERS), groups: next() < 0.01 ? ['system:masters'] : groups, ...asked };
}

const project = openProject();
const cli = bundledIn(project.dir);
let server: Kubernetes;
beforeAll(async () => {
  server = await startKubernetes();
});
afterAll(async () => {
  await server?.stop();
  project.remove();
});

test(`can-i agrees with SubjectAccessReview on 12,000 questions, live and from manifests (seed ${SEED})`, async () => {
  const made = objects();
  await server.create(made);
  const review = async (spec) => {
    const { status, body } = await server.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
      spec,
    });
    expect(status).toBe(201);
    return body.status.allowed;
  };
  // The server's authorizer reads from a cache, which has caught up once it knows the last binding of each kind.
  await server.create([bind('user:last-1', 'view'), bind('user:last-2', 'view', 'a')]);
  for (const user of ['last-1', 'last-2']) {
    await expect
      .poll(() => review({ user, resourceAttributes: { namespace: 'a', verb: 'get', resource: 'pods' } }), {
        timeout: 30_000,
      })
      .toBe(true);
  }

  const questions = Array.from({ length: 12_000 }, question);
  const expected = await pMap(questions, review, { concurrency: 16 });
  expect(expected.filter(Boolean).length).toBeGreaterThan(1500);
  expect(expected.filter((allowed) => !allowed).length).toBeGreaterThan(1500);

  const defaults = JSON.parse(
    await server.kubectl(['get', 'clusterrolebindings', '-o', 'json', '-l', 'kubernetes.io/bootstrapping']),
  ).items;
  expect(
    (await cli.run('snapshot', '--kubeconfig', server.kubeconfig, ...project.from({ files: [...made, ...defaults] })))
      .code,
  ).toBe(0);
  const batch = project.write('questions.jsonl', questions.map((each) => JSON.stringify(each)).join('\n'));
  for (const cluster of ['test', 'files']) {
    const answers = (await cli.run('can-i', '--batch', batch, '--cluster', cluster)).out
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).allowed);
    expect(questions.filter((_, index) => answers[index] !== expected[index])).toEqual([]);
  }
});

test('typed questions agree with the real request, made with kubectl --as', async () => {
  await server.create([bind('user:root', 'cluster-admin', 'a'), bind('group:system:serviceaccounts:z', 'view', 'a')]);
  await cli.run('snapshot', '--kubeconfig', server.kubeconfig);
  const account = 'system:serviceaccount:z:any';
  for (const [request, asked, who] of [
    ['get deploy -n a', 'list deploy -n a', '--as root'],
    ['get nodes -n a', 'list nodes -n a', '--as root'],
    ['get ns -n a', 'list ns -n a', '--as root'],
    ['get ns/a', 'get ns/a', '--as root'],
    ['get ns/b -n a', 'get ns/b -n a', '--as root'],
    ['get --raw /version', 'get /version', '--as root'],
    ['get --raw /metrics', 'get /metrics -n a', '--as root'],
    ['get cm -n a', 'list cm -n a', `--as ${account}`],
    ['get cm -n a', 'list cm -n a', `--as ${account} --as-group other`],
  ]) {
    const refusal = await server.kubectl(`${request} ${who}`.split(' ')).then(() => '', String);
    expect(refusal).toMatch(/^$|forbidden/i);
    expect([asked, (await cli.run('can-i', ...`${asked} ${who} --cluster test`.split(' '))).code]).toEqual([
      asked,
      refusal ? 1 : 0,
    ]);
  }
});
