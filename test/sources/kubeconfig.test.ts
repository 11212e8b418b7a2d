import { delimiter, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { InputError } from '../../shared/input/errors.ts';
import { listContexts, readCluster } from '../../shared/sources/read-cluster.ts';
import { folderOf, OPTIONS } from './fixtures.ts';
import { mockApi, TOKEN } from './mock-api.ts';

afterEach(() => vi.unstubAllEnvs());

const config = (...names: string[]) => ({
  'current-context': names[0],
  contexts: names.map((name) => ({ name, context: { cluster: 'c' } })),
});
const plugin = (script: string) => ({ exec: { command: process.execPath, args: ['-e', script] } });

test('merges the files in KUBECONFIG, and passes over missing ones', async () => {
  const folder = folderOf({ one: config('b', 'a'), two: config('c', 'a') });
  vi.stubEnv('KUBECONFIG', ['missing', 'one', 'two'].map((name) => join(folder, name)).join(delimiter));
  expect(await listContexts()).toEqual({ contexts: ['a', 'b', 'c'], current: 'b' });
});

test('reads ~/.kube/config, and says so when there is none', async () => {
  vi.stubEnv('KUBECONFIG', '');
  vi.stubEnv('HOME', folderOf({ '.kube/config': config('home') }));
  expect(await listContexts()).toEqual({ contexts: ['home'], current: 'home' });
  vi.stubEnv('HOME', folderOf({}));
  await expect(listContexts()).rejects.toThrow(/no kubeconfig at .*\.kube.config/);
});

test.each<[unknown, RegExp]>([
  [`users:\n- user: {token: ${TOKEN}\n  x: [`, /is not valid YAML/],
  [TOKEN, /is not a kubeconfig/],
  [config('other'), /no context "prod" .* It has other/],
  [config('prod'), /names a cluster that is not defined/],
  [{ ...config('prod'), clusters: [{ name: 'c', cluster: {} }] }, /has no usable server/],
])('refuses the kubeconfig %j', async (content, message) => {
  const file = join(folderOf({ config: content }), 'config');
  const error = await readCluster({ kind: 'kubeconfig', file, context: 'prod' }, OPTIONS).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain(TOKEN);
});

test("reads a tokenFile from the kubeconfig's folder", async () => {
  const api = await mockApi();
  await readCluster(api.source({ tokenFile: 'token' }), OPTIONS);
  expect(api.calls[0]?.request.headers.authorization).toBe(`Bearer ${TOKEN}`);
});

// The headers are those of k8s.io/docs/reference/access-authn-authz/authentication.
test.each<[object, object]>([
  [
    { token: TOKEN, as: 'ana', 'as-groups': ['sre', 'dev'] },
    { 'impersonate-user': ['ana'], 'impersonate-group': ['sre', 'dev'] },
  ],
  [{ 'auth-provider': { name: 'oidc', config: { 'id-token': TOKEN } } }, { authorization: [`Bearer ${TOKEN}`] }],
  [{ username: 'ana', password: 'open sesame' }, { authorization: ['Basic YW5hOm9wZW4gc2VzYW1l'] }],
  [{ token: TOKEN, exec: { command: 'no-such-plugin' } }, { authorization: [`Bearer ${TOKEN}`] }],
])('signs in as %j', async (user, headers) => {
  const api = await mockApi();
  await readCluster(api.source(user), OPTIONS);
  expect(api.calls[0]?.request.headersDistinct).toMatchObject(headers);
});

test('gives a plugin its environment and, if it asks, the cluster', async () => {
  const api = await mockApi();
  const { exec } = plugin(
    'const { spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);' +
      'console.log(JSON.stringify({ status: { token: [process.env.PROFILE, spec.cluster.server].join() } }))',
  );
  const env = [{ name: 'PROFILE', value: 'audit' }];
  await readCluster(api.source({ exec: { ...exec, env, provideClusterInfo: true } }), OPTIONS);
  expect(api.calls[0]?.request.headers.authorization).toBe(`Bearer audit,${api.url}`);
});

test("checks the server's certificate unless the kubeconfig says not to", async () => {
  const api = await mockApi();
  const read = (cluster: object) => readCluster(api.source(undefined, cluster), OPTIONS);
  const stranger = { 'certificate-authority-data': (await mockApi()).ca };
  await expect(read(stranger)).rejects.toThrow('untrusted certificate');
  await expect(read({ 'tls-server-name': 'other.example.com' })).rejects.toThrow('certificate for another name');
  expect(api.calls).toEqual([]);
  await read({ ...stranger, 'insecure-skip-tls-verify': true });
  expect(api.calls).not.toEqual([]);
});

test.each<[object, RegExp]>([
  [plugin(`console.log('{"status": {}}')`), /gave no credential/],
  [{ exec: { command: 'no-such-plugin' } }, /no-such-plugin, which is not installed/],
  [plugin(`console.error('${TOKEN}'); process.exit(1)`), /gave no credential/],
  [plugin(`console.log('${TOKEN}')`), /gave no credential/],
  [plugin('setTimeout(() => {}, 60000)'), /time limit/],
])('names the fault of the plugin %j', async (user, message) => {
  const error = await readCluster((await mockApi()).source(user), { ...OPTIONS, timeoutMs: 4000 }).catch(
    (thrown) => thrown,
  );
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain(TOKEN);
});
