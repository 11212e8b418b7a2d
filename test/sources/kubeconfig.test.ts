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

test.each<[object, RegExp]>([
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
