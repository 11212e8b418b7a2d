import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { getDocumentProxy } from 'unpdf';
import { parseConfig } from '../../shared/config/config.ts';
import { loadPolicy } from '../../shared/config/load-policy.ts';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { recordedPolicy } from '../../shared/records/fleet.ts';
import { runFleet } from '../../shared/run/run-fleet.ts';
import { importFiles } from '../../shared/sources/files/read-files.ts';
import { UnreadableError } from '../../shared/sources/source.ts';
import { bind } from '../../test/support/manifests.ts';
import { generateCluster, randomFrom } from '../generate.ts';
import type { Bench } from '../measure.ts';

const CLUSTERS = 100;
const DAYS = 90;
const CHANGING_EACH_DAY = 5;
const TEAMS = 10;

const CONFIG = JSON.stringify({
  exceptions: { file: 'exceptions.yaml' },
  teams: Array.from({ length: TEAMS }, (_, team) => ({
    name: `team-${team}`,
    addresses: `team-${team}@example.com`,
    namespaces: `ns-*${team}`,
  })),
});

/** They expire one after another, from the quarter's second month to well after its end. */
const REGISTER = JSON.stringify(
  Array.from({ length: 60 }, (_, index) => ({
    id: `EX-${index}`,
    cluster: '*',
    subject: `serviceaccount:ns-${index}/*`,
    namespace: `ns-${index}`,
    checks: ['secrets-read', 'workload-write'],
    owner: `team-${index % TEAMS}`,
    approver: 'ciso@example.com',
    approved: '2026-01-01',
    expires: new Date(Date.UTC(2026, 1, 1 + index * 5)).toISOString().slice(0, 10),
    reason: 'Deploys the applications of its own namespace',
  })),
);

/** Every cluster has bindings of its own. Roles come from one source, but for one cluster in twenty where they drift. */
function objectsOf(index: number, seed: number) {
  const isRole = ({ kind }) => kind.endsWith('Role');
  const roles = generateCluster(100, index % 20 === 19 ? seed + index : seed).filter(isRole);
  return [...roles, ...generateCluster(100, seed + index).filter((object) => !isRole(object))];
}

/** The first quarter of 2026, a run a day. */
export async function recordQuarter(store: string, seed: number) {
  const { below, pick } = randomFrom(seed);
  const ledger = openLedger(directoryStore(store));
  const config = parseConfig({ name: 'config', text: CONFIG });
  const fleet = Array.from({ length: CLUSTERS }, (_, index) => ({
    objects: objectsOf(index, seed),
    reading: null,
  }));
  const targets = fleet.map((_, index) => ({
    name: `cluster-${index}`,
    source: { kind: 'kubeconfig', context: String(index) },
  }));
  for (let day = 0; day < DAYS; day++) {
    const now = new Date(Date.UTC(2026, 0, 1 + day, 3));
    for (let change = 0; day > 0 && change < CHANGING_EACH_DAY; change++) {
      const cluster = pick(fleet);
      const gone = pick(cluster.objects.filter(({ kind }) => kind === 'RoleBinding'));
      const added = bind(`user:joiner-${day}-${change}@example.com`, pick(['view', 'edit']), `ns-${below(100)}`);
      Object.assign(cluster, { objects: [...cluster.objects.filter((each) => each !== gone), added], reading: null });
    }
    async function read({ context }, options) {
      if (context === '0' && day >= DAYS - 3) throw new UnreadableError('It did not answer.');
      const cluster = fleet[Number(context)];
      const bytes = () => Buffer.from(JSON.stringify({ apiVersion: 'v1', kind: 'List', items: cluster.objects }));
      cluster.reading ??= await importFiles(
        [{ name: context, key: context, modified: 0, read: bytes }],
        { path: context, name: context },
        options,
      );
      const origin = {
        kind: 'api',
        server: `https://cluster-${context}.invalid`,
        user: 'bench',
        resourceVersion: '1',
        oneInstant: true,
      };
      return { ...cluster.reading, takenAt: now.toISOString(), origin };
    }
    const previous = await recordedPolicy(ledger);
    const policy = await loadPolicy({ config, read: async (name) => ({ name, text: REGISTER }), previous, now });
    const header = { id: `day-${day}`, trigger: 'schedule', by: 'bench', startedAt: now.toISOString() };
    await runFleet(ledger, { header, policy, timeoutMs: 60_000 }, targets, { read, now: () => now, concurrency: 4 });
  }
}

export async function run(bench: Bench) {
  const [recorded, store] = ['recorded', 'store'].map((name) => join(bench.dir, name));
  await recordQuarter(recorded, bench.seed);
  const args = ['report', '--period', '2026-Q1', '--store', store];
  // A report that is stored is only read back, so each timed run gets a store without one.
  function prepare() {
    rmSync(store, { recursive: true, force: true });
    cpSync(recorded, store, { recursive: true });
  }
  const made = await bench.cli(`quarterly report, ${CLUSTERS} clusters of 1,840 objects, ${DAYS} runs`, args, {
    prepare,
  });
  await bench.cli('the same report again, from the store', args, { runs: 1 });
  const pdf = await getDocumentProxy(new Uint8Array(readFileSync(join(bench.dir, 'reports', '2026-Q1.pdf'))));
  bench.target('time', made.seconds, 20, ' s');
  bench.target('peak memory', made.megabytes, 1000, ' MB');
  bench.target('pages', pdf.numPages, 60);

  const pack = ['export', '--period', '2026-Q1', '--store', store, '--out', 'pack'];
  const packed = await bench.cli('the evidence pack of that quarter', pack, { runs: 1 });
  bench.target("time, against Lambda's limit", packed.seconds, 900, ' s');
  bench.target("peak memory, against the stack's default", packed.megabytes, 2048, ' MB');
}
