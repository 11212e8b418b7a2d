import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { json, mockApi } from '../sources/mock-api.ts';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { accessPolicy, startEks } from '../support/servers/eks.ts';

const arn = (name) => `arn:aws:iam::111122223333:role/${name}`;
const iam = (name) => `iam:${arn(name)}`;

afterEach(() => vi.unstubAllEnvs());

/** A cluster in which the group sre reads Secrets, behind the EKS API. */
async function eksCluster(mode, entries, mapRoles = []) {
  const state = { mapRoles, awsAuthStatus: 200 };
  const lists = {
    clusterroles: [clusterRole('secret-reader', allow('get', 'core', 'secrets'))],
    clusterrolebindings: [bind('group:sre', 'secret-reader')],
  };
  const api = await mockApi(({ resource, response }) => {
    if (resource === 'aws-auth')
      return json(
        response,
        { kind: 'ConfigMap', data: { mapRoles: JSON.stringify(state.mapRoles) } },
        state.awsAuthStatus,
      );
    const items = lists[resource];
    return items && json(response, { kind: `${items[0].kind}List`, metadata: { resourceVersion: '7' }, items });
  });
  const eks = await startEks();
  onTestFinished(eks.stop);
  vi.stubEnv('AWS_ENDPOINT_URL', eks.endpoint);
  eks.clusters.prod = { url: api.url, ca: api.ca, mode, entries };
  const project = newProject({ clusters: [{ name: 'prod', eks: { region: 'eu-west-1' } }] });
  await project.json('snapshot');
  const whoCan = async (...question) =>
    (await project.json('who-can', ...question)).subjects
      .map(({ subject }) => subject)
      .filter((each) => each.startsWith('iam:'));
  const open = async (check) =>
    (await project.json('findings')).findings.filter((each) => each.check === check).map(({ subject }) => subject);
  return { project, state, cluster: eks.clusters.prod, whoCan, open };
}

const masters = (name) => ({ rolearn: arn(name), username: name, groups: ['system:masters'] });

test('who-can names principals by policy, by scope and through a group', async () => {
  const { whoCan, open } = await eksCluster('API', [
    { arn: arn('admin'), policies: [accessPolicy('AmazonEKSClusterAdminPolicy')] },
    { arn: arn('dev'), policies: [accessPolicy('AmazonEKSViewPolicy'), accessPolicy('AmazonEKSEditPolicy', 'dev-*')] },
    { arn: arn('oncall'), groups: ['sre'] },
  ]);
  expect(await whoCan('get', 'secrets', '-n', 'dev-ana')).toEqual([iam('admin'), iam('dev'), iam('oncall')]);
  expect(await whoCan('get', 'secrets', '-n', 'shop')).toEqual([iam('admin'), iam('oncall')]);
  expect(await open('cluster-admin')).toEqual([iam('admin')]);
  expect(await open('secrets-read')).toEqual(expect.arrayContaining([iam('dev'), iam('oncall')]));
});

test.each([
  ['CONFIG_MAP', [iam('both'), iam('legacy')]],
  ['API_AND_CONFIG_MAP', [iam('legacy')]],
  ['API', []],
])('in mode %s, aws-auth makes masters of %j', async (mode, expected) => {
  const entries = [{ arn: arn('both'), policies: [accessPolicy('AmazonEKSViewPolicy')] }];
  const { whoCan, open } = await eksCluster(mode, entries, [masters('both'), masters('legacy')]);
  expect(await whoCan('delete', 'nodes')).toEqual(expected);
  expect((await open('masters-group')).sort()).toEqual(expected);
});

test('the diff shows an entry, a policy and an aws-auth item come and go', async () => {
  const { project, cluster, state } = await eksCluster('API_AND_CONFIG_MAP', [{ arn: arn('oncall'), groups: ['sre'] }]);
  cluster.entries = [{ arn: arn('intruder'), policies: [accessPolicy('AmazonEKSAdminPolicy', 'shop')] }];
  state.mapRoles = [masters('backdoor')];
  await project.json('snapshot');
  const [{ grants }] = (await project.json('diff')).clusters;
  expect(grants.map(({ change, subject, namespace }) => [change, subject, namespace]).sort()).toEqual([
    ['added', iam('backdoor'), null],
    ['added', iam('intruder'), 'shop'],
    ['removed', iam('oncall'), null],
  ]);
});

test('an unknown policy is unknown access, not none', async () => {
  const { project } = await eksCluster('API', [{ arn: arn('robot'), policies: [accessPolicy('AmazonNewPolicy')] }]);
  const { findings } = await project.json('findings');
  expect(findings.map(({ subject }) => subject)).toContain(iam('robot'));
  expect((await project.run('who-can', 'get', 'secrets')).out).toContain(iam('robot'));
  const { out, err } = await project.run('can-i', 'get', 'secrets', '--as', iam('robot'));
  expect(out + err).toContain('AmazonNewPolicy');
});

test('an aws-auth that can no longer be read removes nobody', async () => {
  const { project, state, open } = await eksCluster('CONFIG_MAP', [], [masters('legacy')]);
  state.awsAuthStatus = 403;
  const { clusters, coverage } = await project.json('snapshot');
  expect(clusters[0].counts.removed).toBe(0);
  expect(coverage[0].notCollected.map(({ part }) => part)).toContain('awsAuth');
  expect(await open('masters-group')).toEqual([iam('legacy')]);
});

test('a GKE cluster states its blind spot', async () => {
  const gitVersion = 'v1.31.1-gke.1678000';
  const api = await mockApi(({ resource, response }) => resource === 'version' && json(response, { gitVersion }));
  const { coverage } = await newProject().json('snapshot', '--kubeconfig', api.source().file, '--context', 'mock');
  expect(coverage[0].blindSpots.join()).toContain('Google Cloud IAM');
});
