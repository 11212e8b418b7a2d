import { createServer } from 'node:http';
import { afterEach, expect, test, vi } from 'vitest';
import { connect, discoverEks, readCluster } from '../../shared/sources/read-cluster.ts';
import { CREDENTIALS } from '../support/servers/aws.ts';
import { presignedUrl, signatureOf } from '../support/servers/eks.ts';
import { OPTIONS } from './fixtures.ts';
import { type Call, type Fault, json, listen, type MockApi, mockApi } from './mock-api.ts';

const SOURCE = { kind: 'eks', name: 'prod', region: 'eu-west-1' } as const;
const OPS = 'arn:aws:iam::111122223333:role/team/ops';
const DEV = 'arn:aws:iam::111122223333:role/dev';
const policy = (name: string): string => `arn:aws:eks::aws:cluster-access-policy/${name}`;
const ASSUMED = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId>
<SecretAccessKey>assumed-secret</SecretAccessKey><SessionToken>a+b/c=</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`;

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

const awsAuth: Fault = ({ resource, response }) =>
  resource === 'aws-auth' &&
  json(response, { kind: 'ConfigMap', data: { mapRoles: `- {rolearn: "${DEV}", username: dev}` } });

/** The EKS and STS APIs, with every list in two pages, in front of a mock cluster. */
async function mockEks(mode: string, failing?: [path: RegExp, status: number, type: string]): Promise<MockApi> {
  const api = await mockApi(awsAuth);
  const server = createServer((request, response) => {
    const url = new URL(request.url ?? '', 'http://mock');
    const path = decodeURIComponent(url.pathname);
    const paged = (key: string, first: unknown[], second: unknown[]) =>
      json(response, url.searchParams.has('nextToken') ? { [key]: second } : { [key]: first, nextToken: 'more' });
    if (request.method === 'POST') return response.end(ASSUMED);
    if (failing?.[0].test(path))
      return json(response.setHeader('x-amzn-errortype', failing[2]), { message: 'No.' }, failing[1]);
    if (path === '/clusters') return paged('clusters', ['prod'], ['stage']);
    if (path.endsWith('/access-entries')) return paged('accessEntries', [OPS], [DEV]);
    if (path.endsWith(`${DEV}/access-policies`)) return json(response, { associatedAccessPolicies: [] });
    if (path.endsWith('/access-policies')) {
      const edit = { policyArn: policy('Edit'), accessScope: { type: 'namespace', namespaces: ['shop', 'dev-*'] } };
      return paged(
        'associatedAccessPolicies',
        [{ policyArn: policy('View'), accessScope: { type: 'cluster' } }],
        [edit],
      );
    }
    if (path.includes('/access-entries/'))
      return json(response, { accessEntry: { username: path.split('/').at(-1), kubernetesGroups: ['sre'] } });
    const arn = 'arn:aws:eks:eu-west-1:111122223333:cluster/prod';
    return json(response, {
      cluster: {
        arn,
        endpoint: api.url,
        certificateAuthority: { data: api.ca },
        accessConfig: { authenticationMode: mode },
      },
    });
  });
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${await listen(server)}`);
  return api;
}

const tokenOf = (call: Call | undefined): URL => presignedUrl(call?.request.headers.authorization);

test.each([
  [undefined, CREDENTIALS.secretAccessKey, null],
  ['arn:aws:iam::111122223333:role/auditor', 'assumed-secret', 'a+b/c='],
])('signs a token for the cluster, with the role %s', async (roleArn, secret, session) => {
  const api = await mockEks('API');
  await readCluster({ ...SOURCE, roleArn }, OPTIONS);
  const url = tokenOf(api.calls[0]);
  expect(url.origin).toBe('https://sts.eu-west-1.amazonaws.com');
  expect(url.searchParams.get('Action')).toBe('GetCallerIdentity');
  expect(url.searchParams.get('X-Amz-Security-Token')).toBe(session);
  expect(url.searchParams.get('X-Amz-Signature')).toBe(signatureOf(url, 'prod', secret));
});

test('renews the token before its 15 minutes end', async () => {
  const api = await mockEks('API');
  vi.useFakeTimers({ toFake: ['Date'], now: new Date('2030-01-01T10:00:00Z') });
  const connection = await connect(SOURCE, OPTIONS);
  await connection.request('GET', '/version');
  vi.setSystemTime(new Date('2030-01-01T10:14:00Z'));
  await connection.request('GET', '/version');
  connection[Symbol.dispose]();
  expect(api.calls.map((call) => tokenOf(call).searchParams.get('X-Amz-Date'))).toEqual([
    '20300101T100000Z',
    '20300101T101400Z',
  ]);
});

const ENTRIES = [
  { arn: DEV, username: 'dev', groups: ['sre'], policies: [] },
  {
    arn: OPS,
    username: 'ops',
    groups: ['sre'],
    policies: [
      { arn: policy('Edit'), namespaces: ['dev-*', 'shop'] },
      { arn: policy('View'), namespaces: null },
    ],
  },
];
const MAPPED = [{ arn: DEV, username: 'dev', groups: [], policies: [] }];

test.each([
  ['API', ENTRIES, []],
  ['API_AND_CONFIG_MAP', ENTRIES, MAPPED],
  ['CONFIG_MAP', [], MAPPED],
])('collects what mode %s honours', async (mode, entries, mapped) => {
  await mockEks(mode);
  const { snapshot, gaps } = await readCluster(SOURCE, OPTIONS);
  expect(snapshot).toMatchObject({ server: { platform: 'eks' }, accessEntries: { mode, entries }, awsAuth: mapped });
  expect(gaps).toEqual({});
});

test.each([
  [403, 'AccessDeniedException'],
  [404, 'ResourceNotFoundException'],
])('a %i for one listed entry is a gap, not a shorter list', async (status, type) => {
  await mockEks('API', [/ops\/access-policies/, status, type]);
  const { snapshot, gaps } = await readCluster(SOURCE, OPTIONS);
  expect(snapshot).not.toHaveProperty('accessEntries');
  expect(gaps.accessEntries).toContain(type);
});

test('a cluster that EKS does not know is unreadable', async () => {
  await mockEks('API', [/prod$/, 404, 'ResourceNotFoundException']);
  await expect(readCluster(SOURCE, OPTIONS)).rejects.toMatchObject({
    name: 'UnreadableError',
    message: expect.stringContaining('describe the EKS cluster prod'),
  });
});

test('EKS through a kubeconfig has a gap for access entries, and a missing aws-auth is empty', async () => {
  const api = await mockApi(
    ({ resource, response }) => resource === 'version' && json(response, { gitVersion: 'v1.31.2-eks-7f9249a' }),
  );
  const { snapshot, gaps } = await readCluster(api.source(), OPTIONS);
  expect(snapshot.awsAuth).toEqual([]);
  expect(Object.keys(gaps)).toEqual(['accessEntries']);
});

test('discovers the clusters on every page', async () => {
  await mockEks('API');
  expect(await discoverEks({ region: 'eu-west-1' })).toEqual(
    ['prod', 'stage'].map((name) => ({
      name,
      region: 'eu-west-1',
      account: '111122223333',
      arn: `arn:aws:eks:eu-west-1:111122223333:cluster/${name}`,
    })),
  );
});
