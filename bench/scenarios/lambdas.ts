import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { s3Store } from '../../shared/ledger/s3-store.ts';
import { collect } from '../../shared/pipeline/run/collect.ts';
import { readCluster } from '../../shared/sources/read-cluster.ts';
import { ACCOUNT, deployLocally, REGION } from '../../test/support/stack/local-stack.ts';
import { synthesize } from '../../test/support/stack/template.ts';
import { generateCluster } from '../generate.ts';
import type { Bench } from '../measure.ts';

const CLUSTERS = Number(process.env.BENCH_CLUSTERS ?? 100);
const KINDS_OF_CLUSTER = 10;

const dumpOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

/** Does the work of the Map in this process, since a cold start for each cluster would time only the machine. */
async function collectAll(bench: Bench, aws, workUrl: string, run, tasks) {
  const ledger = openLedger(s3Store('s3://evidence'));
  const files = Array.from({ length: KINDS_OF_CLUSTER }, (_, index) => join(bench.dir, `cluster-${index}.json`));
  for (const [index, file] of files.entries()) writeFileSync(file, dumpOf(generateCluster(100, bench.seed + index)));
  const one = async (task, index) => {
    const read = (_, options) => readCluster({ kind: 'files', path: files[index % files.length] }, options);
    const outcome = await collect(ledger, run, task, read, () => new Date());
    await aws.put(`${workUrl}/outcomes/bench/${index}.json`, JSON.stringify(outcome));
  };
  await pMap(tasks, one, { concurrency: 4 });
}

/** Cold starts of the bundled handlers on Node 24. The times include MinIO and moto, on the same machine. */
export async function run(bench: Bench) {
  const stack = await synthesize({
    store: 's3://evidence',
    inbox: 's3://inbox',
    signing: { kmsKey: 'alias/ledger' },
    clusters: Array.from({ length: CLUSTERS }, (_, index) => ({ name: `cluster-${index}`, inbox: true })),
    mail: { from: 'ledger@example.com', compliance: 'ciso@example.com' },
    reviews: {},
    aws: { account: ACCOUNT, region: REGION, alarms: 'ops@example.com' },
  });
  const aws = await deployLocally(stack);
  const environment = { ...process.env };
  Object.assign(process.env, aws.env);
  const shares: [time: number, memory: number][] = [];

  async function time(handler: string, label: string, event: object) {
    const { command, env, replyFile } = aws.lambda.commandFor(handler, event);
    const { seconds, megabytes } = await bench.program(`${handler}, ${label}`, command, { env, runs: 1 });
    const { Timeout, MemorySize } = stack.lambda(handler).Properties;
    shares.push([seconds / Timeout, megabytes / MemorySize]);
    return JSON.parse(readFileSync(replyFile, 'utf8'));
  }

  try {
    const fleet = `${CLUSTERS} clusters`;
    const execution = { id: 'bench', startedAt: new Date().toISOString(), input: { job: 'snapshot' } };
    await time('plan', fleet, execution);
    const workUrl = `s3://${stack.bucket('Work').Properties.BucketName}`;
    const planned = async (file) => JSON.parse(Buffer.from(await s3Store(workUrl).read(`runs/bench/${file}.json`)));
    const tasks = await planned('tasks');
    for (const [index, namespaces] of [100, 1000].entries()) {
      const objects = generateCluster(namespaces, bench.seed - 1);
      await aws.put(`s3://inbox/cluster-${index}/dump.json`, dumpOf(objects));
      await time('collect', `baseline, ${objects.length} objects`, { id: 'bench', index, task: tasks[index] });
    }
    await collectAll(bench, aws, workUrl, await planned('run'), tasks);
    const closed = await time('close', fleet, execution);
    await time('notify', `baseline, ${fleet}`, { ...execution, closed });
    await time('retain', fleet, execution);
    await time('remind', fleet, execution);
    // Due a quarter from now, so that the period just ended is the one that holds the run.
    const due = new Date(new Date().setUTCMonth(new Date().getUTCMonth() + 3, 1)).toISOString();
    for (const handler of ['review', 'report', 'pack'])
      await time(handler, `a quarter, ${fleet}`, { ...execution, input: { job: 'quarterly', due } });
    bench.target(
      "slowest handler, as a share of its function's time limit",
      Math.max(...shares.map(([share]) => share)),
      0.5,
    );
    bench.target(
      "largest handler, as a share of its function's memory",
      Math.max(...shares.map(([, share]) => share)),
      0.75,
    );
  } finally {
    process.env = environment;
    await aws.stop();
    stack.remove();
  }
}
