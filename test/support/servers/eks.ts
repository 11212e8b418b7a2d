import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { awsServer, CREDENTIALS } from './aws.ts';

/** The presigned request inside an EKS token. */
export function presignedUrl(token = '') {
  const [, encoded = ''] = /^(?:Bearer )?k8s-aws-v1\.([\w-]+)$/.exec(token) ?? [];
  return new URL(Buffer.from(encoded, 'base64url').toString());
}

/** Signature Version 4, from its specification. */
export function signatureOf(url, cluster, secret) {
  const sha256 = (content) => createHash('sha256').update(content).digest('hex');
  const hmac = (key, content) => createHmac('sha256', key).update(content).digest();
  const pairs = [...url.searchParams].filter(([key]) => key !== 'X-Amz-Signature');
  const query = pairs
    .map(([key, value]) => `${key}=${encodeURIComponent(value)}`)
    .sort()
    .join('&');
  const request = ['GET', '/', query, `host:${url.host}\nx-k8s-aws-id:${cluster}\n`, 'host;x-k8s-aws-id', sha256('')];
  const date = url.searchParams.get('X-Amz-Date') ?? '';
  const scope = [date.slice(0, 8), url.host.split('.')[1], 'sts', 'aws4_request'];
  const toSign = ['AWS4-HMAC-SHA256', date, scope.join('/'), sha256(request.join('\n'))].join('\n');
  return [...scope, toSign].reduce(hmac, Buffer.from(`AWS4${secret}`)).toString('hex');
}

export const ASSUMED_KEY = 'assumed';

/** STS's reply to AssumeRole. The secret is the usual one, so that the webhook can check tokens signed with it. */
const ASSUMED = `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>${ASSUMED_KEY}</AccessKeyId>
<SecretAccessKey>${CREDENTIALS.secretAccessKey}</SecretAccessKey><SessionToken>session</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`;

function review({ apiVersion, kind, spec }, names) {
  const url = spec.token.startsWith('k8s-aws-v1.') && presignedUrl(spec.token);
  const signed = (name) =>
    signatureOf(url, name, CREDENTIALS.secretAccessKey) === url.searchParams.get('X-Amz-Signature');
  const user = { username: 'eks-collector', groups: ['rbac-ledger:collectors'] };
  return { apiVersion, kind, status: url && names.some(signed) ? { authenticated: true, user } : {} };
}

/**
 * The EKS API, which moto has no access entries for, with one item to a page. `/review` is the token webhook through
 * which a real API server takes EKS tokens. Tests fill in `clusters`, by name: {url, ca, mode, entries, region}.
 */
export async function startEks(account = '111122223333') {
  const eks = { clusters: {}, refusedRegions: [] };

  function answer(url, region) {
    const [, , name, entries, principal, policies] = url.pathname.split('/').map(decodeURIComponent);
    const at = Number(url.searchParams.get('nextToken'));
    const paged = (key, items) => ({ [key]: items.slice(at, at + 1), nextToken: items[at + 1] && String(at + 1) });
    const here = Object.keys(eks.clusters).filter((each) => (eks.clusters[each].region ?? region) === region);
    if (!name) return paged('clusters', here);
    if (!here.includes(name)) return undefined;
    const cluster = eks.clusters[name];
    const entry = cluster.entries?.find(({ arn }) => arn === principal);
    if (policies) return paged('associatedAccessPolicies', entry.policies ?? []);
    if (principal) return { accessEntry: { username: entry.username ?? principal, kubernetesGroups: entry.groups } };
    if (entries) return paged('accessEntries', cluster.entries?.map(({ arn }) => arn) ?? []);
    return {
      cluster: {
        arn: `arn:aws:eks:${region}:${account}:cluster/${name}`,
        endpoint: cluster.url,
        certificateAuthority: { data: cluster.ca },
        accessConfig: { authenticationMode: cluster.mode ?? 'API' },
      },
    };
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://eks');
    const send = (status, body, type = '') =>
      response
        .writeHead(status, { 'content-type': 'application/json', 'x-amzn-errortype': type })
        .end(JSON.stringify(body));
    if (url.pathname === '/review')
      return send(200, review(JSON.parse(await text(request)), Object.keys(eks.clusters)));
    if (request.method === 'POST') return response.end(ASSUMED);
    const region = request.headers.authorization.split('/')[2];
    if (eks.refusedRegions.includes(region)) return send(403, { message: 'Not allowed' }, 'AccessDeniedException');
    const body = answer(url, region);
    return body ? send(200, body) : send(404, { message: 'No cluster found' }, 'ResourceNotFoundException');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = async () => {
    server.close().closeAllConnections();
  };
  return Object.assign(eks, awsServer(`http://127.0.0.1:${server.address().port}`, stop));
}

export function accessPolicy(name, ...namespaces) {
  const accessScope = namespaces.length > 0 ? { type: 'namespace', namespaces } : { type: 'cluster' };
  return { policyArn: `arn:aws:eks::aws:cluster-access-policy/${name}`, accessScope };
}
