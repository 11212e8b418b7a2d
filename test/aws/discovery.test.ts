import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { mockApi } from '../sources/mock-api.ts';
import { newProject } from '../support/project.ts';
import { startEks } from '../support/servers/eks.ts';

const PROD = 'prod.eu-west-1.111122223333';
const US_PROD = 'prod.us-east-1.111122223333';

afterEach(() => vi.unstubAllEnvs());

/** A cluster called prod in each of two regions. */
async function fleet(config = {}) {
  const [{ url, ca }, eks] = await Promise.all([mockApi(), startEks()]);
  onTestFinished(eks.stop);
  vi.stubEnv('AWS_ENDPOINT_URL', eks.endpoint);
  eks.clusters.prod = { url, ca };
  const project = newProject({ discover: [{ regions: ['eu-west-1', 'us-east-1'] }], ...config });
  async function snapshot(...args) {
    const { code, out } = await project.run('snapshot', '--json', ...args);
    const { coverage } = JSON.parse(out);
    const reasons = Object.fromEntries(coverage.map(({ cluster, reason }) => [cluster, reason]));
    return { code, reasons, status: Object.fromEntries(coverage.map(({ cluster, status }) => [cluster, status])) };
  }
  return { eks, project, snapshot, server: { url, ca } };
}

test('clusters of one name stay apart, and a new one joins by itself', async () => {
  const { eks, snapshot, server } = await fleet();
  expect(await snapshot()).toMatchObject({ code: 0, status: { [PROD]: 'current', [US_PROD]: 'current' } });
  eks.clusters.stage = { ...server, region: 'eu-west-1' };
  expect(Object.keys((await snapshot()).status)).toEqual([PROD, US_PROD, 'stage.eu-west-1.111122223333']);
});

test('a cluster that the config names is not read twice', async () => {
  const { snapshot } = await fleet({ clusters: [{ name: 'shop', eks: { name: 'prod', region: 'eu-west-1' } }] });
  expect(Object.keys((await snapshot()).status)).toEqual([US_PROD, 'shop']);
});

test('one that vanishes is unreadable until it is retired', async () => {
  const { eks, project, snapshot } = await fleet();
  await snapshot();
  eks.clusters.prod.region = 'eu-west-1';
  const { code, reasons } = await snapshot();
  expect(code).toBe(3);
  expect(reasons[US_PROD]).toContain('no longer lists it');
  expect((await project.run('cluster', 'retire', US_PROD, '--reason', 'Deleted')).code).toBe(0);
  expect(await snapshot()).toEqual({ code: 0, reasons: { [PROD]: null }, status: { [PROD]: 'current' } });
});

test('a renamed cluster keeps its new name', async () => {
  const { project, snapshot } = await fleet();
  await snapshot();
  await project.run('cluster', 'rename', PROD, 'shop');
  expect((await snapshot()).status).toEqual({ shop: 'current', [US_PROD]: 'current' });
});

test('a listing that fails on the first run is reported, and leaves no alarm once it works', async () => {
  const { eks, snapshot } = await fleet();
  eks.refusedRegions = ['us-east-1'];
  const { code, reasons } = await snapshot();
  expect(code).toBe(3);
  expect(reasons).toEqual({ [PROD]: null, '(unlisted).us-east-1': expect.stringContaining('AccessDeniedException') });
  expect((await snapshot('--cluster', 'prod*')).code).toBe(3);
  eks.refusedRegions = [];
  expect(await snapshot()).toMatchObject({ code: 0, reasons: { [PROD]: null, [US_PROD]: null } });
  expect(Object.keys((await snapshot()).status)).toHaveLength(2);
});

test('the clusters behind a failed listing are unreadable for that reason, not gone', async () => {
  const { eks, snapshot } = await fleet();
  await snapshot();
  eks.refusedRegions = ['us-east-1'];
  expect((await snapshot()).reasons[US_PROD]).toContain('AccessDeniedException');
});

test('finding nothing is an error, not a reason to read the current context', async () => {
  const { eks, project } = await fleet();
  eks.clusters = {};
  expect(await project.run('snapshot')).toMatchObject({ code: 2, err: expect.stringContaining('found no cluster') });
});
