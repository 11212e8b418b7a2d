import { readFileSync } from 'node:fs';
import { GetObjectCommand, GetObjectRetentionCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import PostalMime from 'postal-mime';
import { collectorManifest } from '../../../shared/sources/setup.ts';
import { bundledIn } from '../bundle.ts';
import { bind, namespace } from '../manifests.ts';
import { accessPolicy, startEks } from '../servers/eks.ts';
import { startKubernetes } from '../servers/kubernetes.ts';
import { freePort } from '../servers/process.ts';
import { ACCOUNT, deployLocally, REGION } from './local-stack.ts';
import { synthesize } from './template.ts';

const FOUND = `found.eu-west-1.${ACCOUNT}`;
export const READABLE = ['analytics', 'factory', FOUND, 'prod'];
const CONFIG = {
  store: 's3://evidence',
  inbox: 's3://inbox',
  signing: { kmsKey: 'alias/ledger' },
  exceptions: { file: 's3://policy/exceptions.yaml' },
  identity: { roster: 'people.csv' },
  timeout: '1m',
  clusters: [
    { name: 'prod', environment: 'production', eks: { region: REGION } },
    { name: 'analytics', secret: 'collector/analytics' },
    { name: 'down', secret: 'collector/down' },
    { name: 'doomed', secret: 'collector/doomed' },
    { name: 'factory', inbox: true, maxAge: '1y' },
  ],
  discover: [
    { regions: [REGION, 'eu-north-1'] },
    { regions: ['eu-west-1'], roleArn: `arn:aws:iam::${ACCOUNT}:role/rbac-ledger-reader` },
  ],
  teams: [{ name: 'platform', addresses: 'platform@example.com', clusters: '*' }],
  mail: { from: 'ledger@example.com', compliance: 'ciso@example.com' },
  reviews: { coordinators: 'coordinator@example.com' },
  aws: {
    account: ACCOUNT,
    region: REGION,
    alarms: 'ops@example.com',
    retention: { days: 30 },
    concurrency: 2,
    rechecks: { window: '20s' },
    reclaim: { clusters: [{ name: 'analytics', secret: 'reclaimer/analytics' }] },
  },
};

export const dump = (...items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

/** What a deployment has stored and mailed. */
function outputsOf(aws) {
  const s3 = new S3Client(aws.clientConfig);
  let mailSeen = 0;
  const read = async (Key) =>
    (await s3.send(new GetObjectCommand({ Bucket: 'evidence', Key }))).Body.transformToByteArray();
  const keysUnder = async (Prefix) =>
    (await s3.send(new ListObjectsV2Command({ Bucket: 'evidence', Prefix }))).Contents.map(({ Key }) => Key);

  const lockOf = async (Key) =>
    (await s3.send(new GetObjectRetentionCommand({ Bucket: 'evidence', Key }))).Retention.RetainUntilDate;

  async function entries(kind) {
    const all = await Promise.all(
      (await keysUnder('ledger/')).map(async (key) => ({ key, ...JSON.parse(Buffer.from(await read(key))) })),
    );
    return all.filter(({ event }) => event.kind === kind);
  }

  async function newMail() {
    const fresh = aws.mail().slice(mailSeen);
    mailSeen += fresh.length;
    const parsed = await Promise.all(fresh.map((raw) => PostalMime.parse(raw)));
    return parsed.map((mail) => ({ ...mail, to: mail.to[0].address }));
  }

  return { s3, read, keysUnder, lockOf, entries, newMail };
}

/** The stack, deployed over two real API servers that it reaches in every way that it can, and two that fail. */
export async function deployFleet() {
  const eks = await startEks(ACCOUNT);
  const [prod, analytics, stack] = await Promise.all([
    startKubernetes({ tokenWebhook: `${eks.endpoint}/review` }),
    startKubernetes(),
    synthesize(CONFIG, { 'people.csv': 'user,status\nana@example.com,active\n' }),
  ]);
  const aws = await deployLocally(stack, eks);
  const cli = bundledIn(stack.folder, aws.env);

  async function kubeconfigOf(account, server?) {
    const token = (await analytics.kubectl(['create', 'token', account, '-n', 'rbac-ledger'])).trim();
    return readFileSync(analytics.writeKubeconfig({ token }, server), 'utf8');
  }

  for (const cluster of [prod, analytics]) {
    await cluster.kubectl(['apply', '-f', '-'], collectorManifest());
    await cluster.create([namespace('shop'), bind('user:ana@example.com', 'edit', 'shop')]);
  }
  await analytics.kubectl(['apply', '-f', '-'], (await cli.run('reclaim', '--manifest')).out);
  const entries = [
    { arn: `arn:aws:iam::${ACCOUNT}:role/admin`, policies: [accessPolicy('AmazonEKSClusterAdminPolicy')] },
    {
      arn: `arn:aws:iam::${ACCOUNT}:role/dev`,
      policies: [accessPolicy('AmazonEKSViewPolicy'), accessPolicy('AmazonEKSEditPolicy', 'shop')],
    },
  ];
  const server = { url: prod.url, ca: btoa(prod.authority.cert) };
  eks.clusters = { prod: { ...server, entries, region: REGION }, found: { ...server, region: 'eu-west-1' } };
  eks.refusedRegions = ['eu-north-1'];
  await aws.secret('collector/analytics', await kubeconfigOf('collector'));
  await aws.secret('collector/doomed', await kubeconfigOf('collector'));
  await aws.secret('collector/down', await kubeconfigOf('collector', `https://127.0.0.1:${await freePort()}`));
  await aws.secret('reclaimer/analytics', await kubeconfigOf('reclaimer'));
  await aws.put('s3://inbox/factory/dump.json', dump(bind('group:operators', 'cluster-admin')));
  await aws.put('s3://policy/exceptions.yaml', '[]');

  // The worker for one cluster is killed in the middle of its work, every time.
  aws.intercept = ({ service, body }) => {
    if (service !== 'secretsmanager' || !String(body).includes('doomed')) return;
    for (const { event, kill } of aws.lambda.running) if (event.task?.target.name === 'doomed') kill();
  };

  async function stop() {
    await Promise.all([aws, eks, prod, analytics].map((each) => each.stop()));
    stack.remove();
  }
  return { eks, prod, analytics, stack, aws, cli, stop, ...outputsOf(aws) };
}
