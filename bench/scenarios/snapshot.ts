import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startKubernetes } from '../../test/support/servers/kubernetes.ts';
import { findProgram } from '../../test/support/servers/process.ts';
import { generateCluster } from '../generate.ts';
import { type Bench, CLI } from '../measure.ts';

const KINDS = 'clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,namespaces';
const TRIVY = [
  'k8s --scanners rbac --skip-images --disable-node-collector --skip-check-update --skip-db-update',
  '--disable-telemetry --skip-version-check --offline-scan --report all --timeout 30m',
  '--include-kinds role,rolebinding,clusterrole,clusterrolebinding',
].flatMap((flags) => flags.split(' '));

function bytesIn(folder: string) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, file) => sum + statSync(join(file.parentPath, file.name)).size, 0);
}

/** Times `snapshot` of a real API server: as a baseline, unchanged, and after a change. Returns the slowest. */
export async function snapshotOfServer(bench: Bench, namespaces: number, peers: boolean) {
  const objects = generateCluster(namespaces, bench.seed);
  const size = `${objects.length} objects`;
  const store = join(bench.dir, `store-${namespaces}`);
  const server = await startKubernetes();
  try {
    await server.create(objects);
    // The server is busy with its own garbage for a while after so many writes.
    await sleep(15_000);
    const snapshot = [process.execPath, CLI, 'snapshot', '--store', store, '--kubeconfig', server.kubeconfig];
    const dump = ['--kubeconfig', server.kubeconfig, '--cache-dir', 'cache', 'get', KINDS, '-A', '-o', 'json'];
    let [edits, baseline, stored] = [0, 0, 0];
    const [first, same, changed, kubectl] = await bench.sideBySide(
      peers ? 9 : 3,
      {
        label: `snapshot, baseline, ${size}`,
        command: snapshot,
        prepare: () => rmSync(store, { recursive: true, force: true }),
      },
      {
        label: `snapshot, unchanged, ${size}`,
        command: snapshot,
        prepare() {
          baseline = bytesIn(store);
        },
      },
      {
        label: `snapshot, changed, ${size}`,
        command: snapshot,
        prepare() {
          stored = bytesIn(store) - baseline;
          const path = `/apis/rbac.authorization.k8s.io/v1/namespaces/ns-${edits++}/rolebindings/binding-0`;
          return server.request('DELETE', path);
        },
      },
      ...(peers ? [{ label: `kubectl get -o json, ${size}`, command: [findProgram('kubectl'), ...dump] }] : []),
    );
    bench.target('stored by an unchanged run', stored / 1000, 5, ' KB');
    await bench.cli(`reclaim, ${size}`, ['reclaim', '--store', store, '--kubeconfig', server.kubeconfig]);
    const trivy =
      peers && process.env.BENCH_TRIVY
        ? await bench.program(`trivy k8s, ${size}`, [process.env.BENCH_TRIVY, ...TRIVY, '--cache-dir', 'trivy'], {
            runs: 1,
            env: { KUBECONFIG: server.kubeconfig },
          })
        : undefined;
    const runs = [first, same, changed];
    return {
      kubectl,
      trivy,
      seconds: Math.max(...runs.map((run) => run.seconds)),
      megabytes: Math.max(...runs.map((run) => run.megabytes)),
    };
  } finally {
    await server.stop();
  }
}

export async function run(bench: Bench) {
  const small = await snapshotOfServer(bench, 100, true);

  const large = await snapshotOfServer(bench, 1000, true);
  bench.target("slowest snapshot, as a share of kubectl's time", large.seconds / large.kubectl.seconds, 1 / 3);
  if (large.trivy)
    bench.target("slowest snapshot, as a share of Trivy's time", large.seconds / large.trivy.seconds, 0.01);
  bench.target('peak memory', large.megabytes, 300, ' MB');
  bench.target('ten times the objects, times the time', large.seconds / small.seconds, 12);
}
