import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { reclaim } from '../../shared/reclaim/reclaim.ts';
import { collectorManifest } from '../../shared/sources/setup.ts';
import { bind, namespace } from '../support/manifests.ts';
import { newProject, openProject } from '../support/project.ts';
import { type Kubernetes, startKubernetes } from '../support/servers/kubernetes.ts';

const EXPIRES = 'rbac-ledger.io/expires';
const PASSED = { [EXPIRES]: '2026-01-01T00:00:00Z' };
const TERMS = ['--owner', 'shop@example.com', '--approver', 'ciso@example.com', '--ticket', '42'];
const LATER = '2026-11-02T18:00:00Z';

let cluster: Kubernetes;
let reclaimer: string;
const apply = (manifest) =>
  cluster.kubectl(['apply', '-f', '-'], typeof manifest === 'string' ? manifest : JSON.stringify(manifest));
const pathOf = (home, name = '') =>
  `/apis/rbac.authorization.k8s.io/v1/namespaces/${home}/rolebindings${name && `/${name}`}`;
const namesIn = async (home) =>
  (await cluster.request('GET', pathOf(home))).body.items.map(({ metadata }) => metadata.name);
const outcomesOf = ({ bindings }) =>
  Object.fromEntries(bindings.map(({ binding, outcome }) => [binding.name, outcome]));

/** A project, and a namespace whose bindings go when the test ends. */
async function setUp(home) {
  const project = newProject();
  await apply(namespace(home));
  onTestFinished(async () => void (await cluster.request('DELETE', pathOf(home))));
  const grant = async (name, span = '8h', subject = 'user:ana') =>
    JSON.parse(
      (
        await project.run(
          'grant',
          subject,
          '--role',
          'edit',
          '-n',
          home,
          '--name',
          name,
          '--for',
          span,
          ...TERMS,
          '--json',
        )
      ).out,
    );
  return { project, grant };
}

/** Reclaims through a store that runs `onWrite` just before the bindings are stored. */
function reclaimWith(project, onWrite) {
  const store = directoryStore(project.store);
  const once = vi.fn().mockImplementationOnce(onWrite);
  const create = async (key, bytes) => {
    await once();
    return store.create(key, bytes);
  };
  const target = { name: 'test', source: { kind: 'kubeconfig', file: reclaimer, context: cluster.name } } as const;
  return reclaim(openLedger({ ...store, create }), target, {
    apply: true,
    by: 'test',
    now: () => new Date(LATER),
    timeoutMs: 60_000,
  });
}

beforeAll(async () => {
  cluster = await startKubernetes();
  await apply(collectorManifest());
  const project = openProject();
  await apply((await project.run('reclaim', '--manifest')).out);
  project.remove();
  const token = (await cluster.kubectl(['create', 'token', 'reclaimer', '-n', 'rbac-ledger'])).trim();
  reclaimer = cluster.writeKubeconfig({ token });
});
afterAll(() => cluster.stop());

test('a grant works, expires, is reclaimed by its own identity, resolves, and can be restored', async () => {
  const { project } = await setUp('shop');
  const anaMay = (status) =>
    vi.waitFor(async () => {
      const reply = await cluster.request('GET', '/api/v1/namespaces/shop/pods', undefined, {
        token: cluster.tokens.ana,
      });
      expect(reply.status).toBe(status);
    }, 10_000);
  const snapshot = () => project.json('snapshot', '--kubeconfig', cluster.kubeconfig);
  const overdue = async (...args) => (await project.json('findings', '--check', 'temporary-*', ...args)).findings;
  const run = async (...args) => (await project.json('reclaim', '--kubeconfig', reclaimer, ...args)).clusters[0];

  await apply((await project.run('templates', 'application-releaser')).out);
  const holders = ['user:ana', 'group:Ops / 運用: "on"', 'serviceaccount:shop/ci'];
  await apply(
    (
      await project.run(
        'grant',
        ...holders,
        '--template',
        'application-releaser',
        '-n',
        'shop',
        '--for',
        '8h',
        ...TERMS,
      )
    ).out,
  );
  await apply(
    (await project.run('grant', 'user:ben', '--role', 'view', '--cluster-wide', '--for', '1h', ...TERMS)).out,
  );
  const [name] = await namesIn('shop');
  const original = (await cluster.request('GET', pathOf('shop', name))).body;
  await anaMay(200);
  await snapshot();
  expect(await overdue()).toEqual([]);
  expect((await run('--apply')).bindings).toEqual([]);

  project.at(LATER);
  const { head } = await snapshot();
  expect((await overdue()).map(({ check }) => check)).toEqual(Array(4).fill('temporary-overdue'));
  expect(Object.values(outcomesOf(await run()))).toEqual(['expired', 'expired']);
  expect([await namesIn('shop'), (await project.json('verify')).head]).toEqual([[name], head]);

  const done = await run('--apply');
  expect(Object.values(outcomesOf(done))).toEqual(['deleted', 'deleted']);
  await anaMay(403);
  expect((await snapshot()).clusters[0].counts).toMatchObject({ added: 0, removed: 4 });
  expect(await overdue()).toEqual([]);
  expect(await overdue('--state', 'resolved')).toHaveLength(4);
  expect((await project.json('verify')).ok).toBe(true);

  const restored = await project.run(
    'reclaim',
    '--restore',
    String(done.entry),
    '--binding',
    name,
    '--until',
    '2026-11-03T00:00:00Z',
  );
  await cluster.kubectl(['create', '-f', '-'], restored.out);
  const { subjects, roleRef, metadata } = (await cluster.request('GET', pathOf('shop', name))).body;
  expect([subjects, roleRef]).toEqual([original.subjects, original.roleRef]);
  expect(metadata.annotations).toMatchObject({ [EXPIRES]: '2026-11-03T00:00:00Z', 'rbac-ledger.io/ticket': '42' });
  project.at('2026-11-04T00:00:00Z');
  expect(outcomesOf(await run())).toEqual({ [name]: 'expired' });
});

test('a binding that is renewed or made anew between the list and the delete survives', async () => {
  const { project, grant } = await setUp('race');
  const replaced = await grant('replaced');
  for (const each of [await grant('renewed'), replaced, await grant('removed'), await grant('left')]) await apply(each);
  const result = await reclaimWith(project, async () => {
    await apply(await grant('renewed', '3d'));
    for (const name of ['replaced', 'removed']) await cluster.request('DELETE', pathOf('race', name));
    await apply(replaced);
  });
  expect(outcomesOf(result)).toEqual({ renewed: 'changed', replaced: 'changed', removed: 'gone', left: 'deleted' });
  expect(await namesIn('race')).toEqual(['renewed', 'replaced']);
  const { items } = await project.json('reclaim', '--restore', String(result.entry));
  expect(items.map(({ metadata }) => metadata.name)).toEqual(['left', 'removed']);
});

test('nothing is deleted that could not be stored', async () => {
  const { project, grant } = await setUp('full');
  await apply(await grant('kept'));
  await expect(reclaimWith(project, () => Promise.reject(new Error('disk full')))).rejects.toThrow('disk full');
  expect(await namesIn('full')).toEqual(['kept']);
});

test('it spares what is not its to delete, and warns of GitOps', async () => {
  const { project, grant } = await setUp('mixed');
  const [widened, synced] = [await grant('widened'), await grant('synced')];
  const copied = { ...synced, metadata: { ...synced.metadata, name: 'copied' } };
  widened.subjects.push({ kind: 'User', name: 'ben' });
  synced.metadata.labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
  synced.metadata.annotations = { ...synced.metadata.annotations, note: 'planted-credential' };
  const handMade = (name, annotations) => bind('user:ana', 'view', 'mixed', { name, annotations });
  const items = [
    widened,
    synced,
    copied,
    await grant('current', '3d'),
    handMade('by-hand', PASSED),
    handMade('odd', { [EXPIRES]: 'yesterday' }),
  ];
  await apply({
    apiVersion: 'v1',
    kind: 'List',
    items: [...items, handMade('janitor', { 'janitor/expires': '2026-01-01' })],
  });
  const standing = ['cluster-admin', 'system:basic-user', 'rbac-ledger-collector', 'rbac-ledger-reclaimer'];
  const annotate = (mark) => cluster.kubectl(['annotate', 'clusterrolebinding', ...standing, mark]);
  await annotate(`${EXPIRES}=2026-01-01`);
  onTestFinished(async () => void (await annotate(`${EXPIRES}-`)));

  const { code, out, err } = await project.at(LATER).run('reclaim', '--kubeconfig', reclaimer, '--apply');
  expect(code).toBe(0);
  expect(out).toContain('deleted 2 of 9 bindings');
  expect(err).toMatch(/^warning: Flux manages RoleBinding\/synced.*\n$/);
  expect(await namesIn('mixed')).toEqual(['copied', 'current', 'janitor', 'odd', 'widened']);
  await cluster.kubectl(['get', 'clusterrolebinding', ...standing]);
  expect(JSON.stringify(await openLedger(directoryStore(project.store)).entry(1))).not.toContain('planted');
});

test('a refused delete, a finalizer and a refused list each fail the command', async () => {
  const { project, grant } = await setUp('stuck');
  const held = await grant('held');
  await apply({ ...held, metadata: { ...held.metadata, finalizers: ['example.com/hold'] } });
  onTestFinished(
    async () => void (await cluster.request('PATCH', pathOf('stuck', 'held'), { metadata: { finalizers: null } })),
  );
  const as = (file) => project.at(LATER).run('reclaim', '--apply', '--kubeconfig', file);
  const user = (name) => cluster.writeKubeconfig({ token: cluster.tokens[name] });
  expect(await as(user('nobody'))).toMatchObject({
    code: 3,
    err: expect.stringMatching(/unreadable.*403.*reclaim --manifest/),
  });
  expect(await as(user('collector'))).toMatchObject({
    code: 3,
    out: expect.stringContaining('deleted 0 of 1 binding.\n'),
    err: expect.stringMatching(/not removed.*403/),
  });
  expect(await as(reclaimer)).toMatchObject({ code: 3, err: expect.stringContaining('a finalizer holds it') });
});
