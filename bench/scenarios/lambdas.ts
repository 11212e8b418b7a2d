import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { s3Store } from '../../shared/ledger/s3-store.ts';
import { collect } from '../../shared/run/collect.ts';
import { readCluster } from '../../shared/sources/read-cluster.ts';
import { bind } from '../../test/support/manifests.ts';
import { startKubernetes } from '../../test/support/servers/kubernetes.ts';
import { recheckEvent } from '../../test/support/stack/events.ts';
import { ACCOUNT, deployLocally, REGION } from '../../test/support/stack/local-stack.ts';
import { synthesize } from '../../test/support/stack/template.ts';
import { generateCluster } from '../generate.ts';
import type { Bench } from '../measure.ts';

const CLUSTERS = Number(process.env.BENCH_CLUSTERS ?? 100);
const KINDS_OF_CLUSTER = 10;
/** 184,000 objects. */
const HUGE_NAMESPACES = Number(process.env.BENCH_NAMESPACES ?? 10_000);

/** How GNU time exits when V8 aborts. */
const ABORTED = 134;
const OUT_OF_HEAP = { errorMessage: 'It ran out of heap.' };

const dumpOf = (items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

/** Does the work of the Map in this process, since a cold start for each cluster would time only the machine. */
async function collectAll(bench: Bench, { aws, workUrl }, run, tasks) {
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

const executionOf = (id: string, input: object = { job: 'snapshot' }) => ({
  id,
  startedAt: new Date().toISOString(),
  input,
});

/** Deploys a stack over these clusters, lets `use` time its handlers, and prints the targets. */
async function onStack(bench: Bench, clusters, use: (deployed) => Promise<void>, mostMemory: number) {
  const reclaimed = clusters.flatMap(({ name, secret }) => (secret ? { name, secret: `reclaimer/${name}` } : []));
  const stack = await synthesize({
    store: 's3://evidence',
    inbox: 's3://inbox',
    signing: { kmsKey: 'alias/ledger' },
    timeout: '12m',
    clusters,
    mail: { from: 'ledger@example.com', compliance: 'ciso@example.com' },
    reviews: {},
    aws: {
      account: ACCOUNT,
      region: REGION,
      alarms: 'ops@example.com',
      reclaim: reclaimed.length > 0 ? { clusters: reclaimed } : undefined,
    },
  });
  const aws = await deployLocally(stack);
  const workUrl = `s3://${stack.bucket('Work').Properties.BucketName}`;
  const environment = { ...process.env };
  Object.assign(process.env, aws.env);
  const most = { time: 0, memory: 0 };
  let failures = 0;

  /** A handler that fails is counted, and the rest are still measured. */
  async function time(handler: string, label: string, event: object) {
    const { command, env, replyFile } = aws.lambda.commandFor(handler, event);
    const settings = { env, runs: 1, codes: [0, 1, ABORTED] };
    const { seconds, megabytes } = await bench.program(`${handler}, ${label}`, command, settings);
    const { Timeout, MemorySize } = stack.lambda(handler).Properties;
    most.time = Math.max(most.time, seconds / Timeout);
    most.memory = Math.max(most.memory, megabytes / MemorySize);
    const reply = existsSync(replyFile) ? JSON.parse(readFileSync(replyFile, 'utf8')) : OUT_OF_HEAP;
    const fault = reply?.errorMessage ?? (reply?.status === 'unreadable' && 'The cluster was unreadable.');
    if (fault) {
      failures++;
      console.log(`  FAILED ${fault}`);
    }
    return reply;
  }

  try {
    const planned = async (id, file) => JSON.parse(Buffer.from(await s3Store(workUrl).read(`runs/${id}/${file}.json`)));
    await use({ aws, workUrl, time, planned });
    bench.target('handlers that failed', failures, 0);
    bench.target("slowest handler, as a share of its function's time limit", most.time, 0.5);
    bench.target("peak memory, as a share of its function's", most.memory, mostMemory);
  } finally {
    process.env = environment;
    await aws.stop();
    stack.remove();
  }
}

/** The jobs that work from the store alone. */
async function laterJobs(time, size: string) {
  for (const handler of ['retain', 'remind']) await time(handler, size, executionOf('later'));
  // Due a quarter from now, so that the period just ended is the one that holds the runs.
  const due = new Date(new Date().setUTCMonth(new Date().getUTCMonth() + 3, 1)).toISOString();
  for (const handler of ['review', 'report', 'pack'])
    await time(handler, `a quarter, ${size}`, executionOf('later', { job: 'quarterly', due }));
  await time('sheets', `an empty inbox, ${size}`, executionOf('later', { job: 'sheets' }));
}

async function manyClusters(bench: Bench, deployed) {
  const { aws, time, planned } = deployed;
  const fleet = `${CLUSTERS} clusters`;
  const execution = executionOf('bench');
  await time('plan', fleet, execution);
  const tasks = await planned('bench', 'tasks');
  for (const [index, namespaces] of [100, 1000].entries()) {
    const objects = generateCluster(namespaces, bench.seed - 1);
    await aws.put(`s3://inbox/cluster-${index}/dump.json`, dumpOf(objects));
    await time('collect', `baseline, ${objects.length} objects`, { id: 'bench', index, task: tasks[index] });
  }
  await collectAll(bench, deployed, await planned('bench', 'run'), tasks);
  const closed = await time('close', fleet, execution);
  await time('notify', `baseline, ${fleet}`, { ...execution, closed });
  await laterJobs(time, fleet);
  // These come last, since each starts the workflow.
  await time('listen', 'one event', recheckEvent({ reason: 'A change' }));
  await time('start', 'one job', { job: 'reminders', due: new Date(Date.now() + 3_600_000).toISOString() });
}

/** A real API server, read as a baseline and then rechecked after a change. */
async function hugeCluster(bench: Bench, { aws, time, planned }) {
  const objects = generateCluster(HUGE_NAMESPACES, bench.seed);
  const size = `${objects.length} objects`;
  async function snapshot(label: string, execution) {
    await aws.lambda.invoke('plan', execution);
    const [task] = await planned(execution.id, 'tasks');
    await time('collect', label, { id: execution.id, index: 0, task });
    const closed = await time('close', label, execution);
    await time('notify', label, { ...execution, closed });
  }

  const server = await startKubernetes();
  try {
    await server.create(objects);
    for (const secret of ['huge', 'reclaimer/huge']) await aws.secret(secret, readFileSync(server.kubeconfig, 'utf8'));
    await time('reclaim', `nothing expired, ${size}`, executionOf('reclaim', { job: 'reclaim' }));
    await snapshot(`baseline, ${size}`, executionOf('baseline'));
    await server.create([bind('user:mallory', 'cluster-admin')]);
    const recheck = { job: 'recheck', by: 'bench', reason: 'A change', clusters: [], followUps: [] };
    await snapshot(`recheck, ${size}`, executionOf('recheck', recheck));
  } finally {
    await server.stop();
  }
  await laterJobs(time, size);
}

/** Cold starts of the bundled handlers on Node 24, with Lambda's heap. The times include the servers on this machine. */
export async function run(bench: Bench) {
  const fleet = Array.from({ length: CLUSTERS }, (_, index) => ({ name: `cluster-${index}`, inbox: true }));
  if (CLUSTERS > 0) await onStack(bench, fleet, (deployed) => manyClusters(bench, deployed), 0.75);
  if (HUGE_NAMESPACES > 0)
    await onStack(bench, [{ name: 'huge', secret: 'huge' }], (deployed) => hugeCluster(bench, deployed), 1);
}
