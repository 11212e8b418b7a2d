import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { extractText } from 'unpdf';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { bundledIn } from '../support/bundle.ts';
import { allow, bind, clusterRole, deployment, namespace } from '../support/manifests.ts';
import { openProject } from '../support/project.ts';
import { type Kubernetes, startKubernetes } from '../support/servers/kubernetes.ts';

const project = openProject();
const cli = bundledIn(project.dir);
const PLANTED = 'planted-hunter2';
const printed: string[] = [];
let server: Kubernetes;
let token = '';
let kubeconfig = '';

async function run(...args) {
  const result = await cli.run(...args);
  printed.push(result.out, result.err);
  return result;
}

beforeAll(async () => {
  server = await startKubernetes({ name: 'prod' });
});
afterAll(async () => {
  await server?.stop();
  project.remove();
});

test('a fresh cluster has no open finding', async () => {
  await run('snapshot', '--kubeconfig', server.kubeconfig, '--store', 'fresh');
  const { findings, coverage } = await cli.json('findings', '--store', 'fresh');
  expect(new Set(findings.map(({ status }) => status))).toEqual(new Set(['stock']));
  expect(coverage).toMatchObject([{ status: 'current', checksNotRun: [] }]);
});

test('the collector works with exactly the manifest that init prints', async () => {
  await server.kubectl(['apply', '-f', '-'], (await run('init')).out);
  await run('snapshot', '--kubeconfig', server.kubeconfig, '--store', 'fresh');
  expect((await run('findings', '--fail-on', 'low', '--store', 'fresh')).code).toBe(0);
  token = (await server.kubectl(['create', 'token', 'collector', '-n', 'rbac-ledger'])).trim();
  kubeconfig = server.writeKubeconfig({ token });
  await server.create([
    namespace('shop'),
    bind('user:ana', 'view', 'shop'),
    bind('user:ben', 'edit', 'shop'),
    bind('user:cy', 'admin', 'shop'),
  ]);
  await expect
    .poll(async () => (await cli.json('snapshot', '--kubeconfig', kubeconfig, '--store', 'trial')).coverage, {
      timeout: 30_000,
    })
    .toMatchObject([{ status: 'current', notCollected: [] }]);
  expect((await run('snapshot', '--kubeconfig', kubeconfig)).out).toContain('prod: baseline');
});

test('the next run says what changed, through aggregation too, and ends in a PDF', async () => {
  const web = deployment('shop', 'web', 'default');
  web.spec.template.spec.containers[0] = {
    ...web.spec.template.spec.containers[0],
    env: [{ name: 'PASSWORD', value: PLANTED }],
    args: [PLANTED],
  };
  const extension = clusterRole('widgets', allow('get', 'example.com', 'widgets'));
  extension.metadata.labels = { 'rbac.authorization.k8s.io/aggregate-to-admin': 'true' };
  const items = [
    web,
    extension,
    bind('user:ana', 'view', 'shop', { name: 'renamed' }),
    bind('group:sre', 'cluster-admin', undefined, { annotations: { password: PLANTED } }),
  ];
  await server.kubectl(['apply', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  await server.kubectl(['delete', 'rolebinding', '-n', 'shop', 'user:ana-view', 'user:ben-edit']);
  await expect
    .poll(() => server.kubectl(['get', 'clusterrole', 'admin', '-o', 'json']), { timeout: 30_000 })
    .toContain('widgets');

  const { code, out } = await run('run', '--kubeconfig', kubeconfig, '--out', 'out');
  expect(code).toBe(0);
  expect((await cli.json('diff')).clusters[0].grants).toMatchObject([
    { change: 'added', subject: 'group:sre', role: 'ClusterRole/cluster-admin', namespace: null },
    { change: 'removed', subject: 'user:ben', role: 'ClusterRole/edit', namespace: 'shop' },
    { change: 'changed', subject: 'user:cy', gained: [allow('get', 'example.com', 'widgets')], lost: [] },
  ]);
  const pdf = readFileSync(join(project.dir, /out\/\S+\.pdf/.exec(out)[0]));
  const { text } = await extractText(new Uint8Array(pdf), { mergePages: true });
  printed.push(text);
  expect(text).toContain('group:sre');
  expect(text).toContain('user:ben');
});

test.each([
  ['a token that the server does not accept', () => server.writeKubeconfig({ token: PLANTED }), /401|credential/],
  ['a user who may not list', () => server.writeKubeconfig({ token: server.tokens.nobody }), /403|may not|forbid/i],
])('%s makes the cluster unreadable, and removes nothing', async (_, write, cause) => {
  const { code, err } = await run('snapshot', '--kubeconfig', write());
  expect([code, err.trim().split('\n')]).toEqual([3, [expect.stringMatching(cause)]]);
  expect((await cli.json('diff')).clusters).toMatchObject([{ status: 'unreadable', counts: { removed: 0 } }]);
  expect((await cli.json('findings', '--subject', 'group:sre')).findings).toMatchObject([
    { check: 'cluster-admin', status: 'fix-now' },
  ]);
});

test('no planted credential is in the store, the reports, the evidence pack or anything printed', async () => {
  expect((await run('export', '--out', 'pack')).code).toBe(0);
  const files = readdirSync(project.dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const contents = files.map(({ parentPath, name }) => {
    const bytes = readFileSync(join(parentPath, name));
    return String(name.endsWith('.gz') ? gunzipSync(bytes) : bytes);
  });
  const everything = [...contents, ...printed].join('\n');
  expect(everything).toContain('group:sre');
  expect([PLANTED, token, server.adminToken].filter((secret) => everything.includes(secret))).toEqual([]);
  expect((await cli.json('verify')).ok).toBe(true);
});
