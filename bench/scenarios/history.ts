import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { S3 } from '@aws-sdk/client-s3';
import pMap from 'p-map';
import { defaultConfig } from '../../shared/config/config.ts';
import { loadPolicy } from '../../shared/config/load-policy.ts';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { runFleet } from '../../shared/run/run-fleet.ts';
import { importFiles } from '../../shared/sources/files/read-files.ts';
import { filesIn } from '../../test/support/evidence.ts';
import { startMinio } from '../../test/support/servers/minio.ts';
import { generateCluster, randomFrom } from '../generate.ts';
import type { Bench } from '../measure.ts';

const DAYS = 3 * 365;
const DAY_MS = 86_400_000;
const START = Date.parse('2023-01-01T06:00:00Z');
/** A fleet grows: after the first two, a cluster joins every 120 days. Only the first is large. */
const CLUSTERS = Array.from({ length: 10 }, (_, index) => ({
  name: `cluster-${index}`,
  namespaces: index === 0 ? 100 : 5,
  joins: Math.max(0, index - 1) * 120,
}));

function readingOf(name: string, namespaces: number, seed: number) {
  const bytes = Buffer.from(
    JSON.stringify({ apiVersion: 'v1', kind: 'List', items: generateCluster(namespaces, seed) }),
  );
  const options = { now: () => new Date(START), ownerKey: 'owner', timeoutMs: DAY_MS };
  return importFiles([{ name, key: name, modified: 0, read: () => bytes }], { path: name, name }, options);
}

/** Through the real pipeline. Every week, each cluster's `edit` in ns-0 passes to that week's user. */
async function recordYears(store: string, seed: number) {
  const ledger = openLedger(directoryStore(store));
  const policy = await loadPolicy({ config: defaultConfig(), read: null, previous: null, now: new Date(START) });
  const readings = new Map(
    await pMap(CLUSTERS, async ({ name, namespaces }, index) => [
      name,
      await readingOf(name, namespaces, seed + index),
    ]),
  );
  for (let day = 0; day < DAYS; day++) {
    const now = new Date(START + day * DAY_MS);
    const weekly = {
      name: 'weekly',
      namespace: 'ns-0',
      role: 'ClusterRole/edit',
      subjects: [`user:week-${Math.floor(day / 7)}`],
    };
    async function read({ context }) {
      const { snapshot, ...facts } = readings.get(context);
      const rbac = { ...snapshot.rbac, bindings: [...snapshot.rbac.bindings, weekly] };
      const origin = { kind: 'api', server: context, user: null, resourceVersion: `${day}`, oneInstant: true };
      return { ...facts, snapshot: { ...snapshot, rbac }, origin, takenAt: now.toISOString() };
    }
    const header = { id: `day-${day}`, trigger: 'schedule', by: 'bench', startedAt: now.toISOString() };
    const targets = CLUSTERS.flatMap(({ name, joins }) =>
      joins <= day ? { name, source: { kind: 'kubeconfig', context: name } } : [],
    );
    await runFleet(ledger, { header, policy, timeoutMs: DAY_MS }, targets, { read, now: () => now, concurrency: 4 });
  }
}

/** Counts on the wire, so that nothing rests on what the program says of itself. */
async function countingProxy(endpoint: string) {
  const seen = { objects: 0, listings: 0 };
  const proxy = createServer((incoming, outgoing) => {
    seen[incoming.url.includes('list-type') ? 'listings' : 'objects']++;
    const onward = request(endpoint + incoming.url, { method: incoming.method, headers: incoming.headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return { seen, url: `http://127.0.0.1:${proxy.address().port}`, close: () => proxy.close() };
}

export async function run(bench: Bench) {
  const store = join(bench.dir, 'store');
  await recordYears(store, bench.seed);
  const minio = await startMinio();
  const proxy = await countingProxy(minio.endpoint);
  try {
    const s3 = new S3(minio.clientConfig);
    await s3.createBucket({ Bucket: 'bench' });
    const upload = (Key: string) => s3.putObject({ Bucket: 'bench', Key, Body: readFileSync(join(store, Key)) });
    await pMap(filesIn(store), upload, { concurrency: 8 });
    const settings = {
      env: { ...minio.env, AWS_ENDPOINT_URL: proxy.url },
      prepare: () => Object.assign(proxy.seen, { objects: 0, listings: 0 }),
    };
    for (const day of [3, randomFrom(bench.seed).below(DAYS), DAYS - 2]) {
      const at = new Date(START + day * DAY_MS).toISOString().slice(0, 10);
      const question = ['who-can', 'get', 'secrets', '-n', 'ns-0', '--cluster', 'cluster-0', '--at', at];
      const local = await bench.cli(`who-can --at ${at}, ${DAYS} runs, directory`, [...question, '--store', store]);
      const remote = await bench.cli(
        `who-can --at ${at}, ${DAYS} runs, S3`,
        [...question, '--store', 's3://bench'],
        settings,
      );
      if (!readFileSync(remote.output, 'utf8').includes(`user:week-${Math.floor(day / 7)} `))
        throw new Error(`The answer for ${at} lacks that week's user.`);
      bench.target('the slower of the two', Math.max(local.seconds, remote.seconds), 1, ' s');
      bench.target(`objects read from S3, beside ${proxy.seen.listings} listings`, proxy.seen.objects, 36);
    }
  } finally {
    proxy.close();
    await minio.stop();
  }
  const timed = (label: string, ...args: string[]) => bench.cli(label, [...args, '--store', store], { runs: 1 });
  await timed('history of one subject', 'history', 'user:week-70');
  await timed('verify the store', 'verify');
  await timed('export a quarter', 'export', '--period', '2025-Q3', '--out', 'pack');
  await timed('verify that pack', 'verify', 'pack');
}
