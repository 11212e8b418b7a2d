import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  clusterPolicy,
  definition,
  limitRange,
  networkPolicy,
  podReport,
  quota,
} from '../../test/support/guardrails.ts';
import { startKubernetes } from '../../test/support/servers/kubernetes.ts';
import { generateCluster } from '../generate.ts';
import type { Bench } from '../measure.ts';

const NAMESPACES = 500;
const POLICIES = Array.from({ length: 20 }, (_, index) => `policy-${index}`);

function guardrailsOf(home: string, index: number) {
  const results = Object.fromEntries(POLICIES.map((policy, at) => [policy, (index + at) % 10 === 0 ? 'fail' : 'pass']));
  const reports = ['web', 'api', 'worker', 'job'].map((pod) => podReport(home, pod, results));
  return [quota(home, { pods: '50', 'requests.cpu': '8' }), limitRange(home), networkPolicy(home), ...reports];
}

/** Times `snapshot` of one real API server, before and after every namespace gets guardrails and policy reports. */
export async function run(bench: Bench) {
  const store = join(bench.dir, 'store-guardrails');
  const server = await startKubernetes();
  const kubectl = (items) =>
    server.kubectl(['create', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  try {
    await server.create(generateCluster(NAMESPACES, bench.seed));
    const args = ['snapshot', '--store', store, '--kubeconfig', server.kubeconfig];
    const prepare = () => rmSync(store, { recursive: true, force: true });
    // The server is busy with its own garbage for a while after so many writes.
    await sleep(15_000);
    const bare = await bench.cli(`snapshot, ${NAMESPACES} namespaces, no guardrail`, args, { prepare, runs: 7 });

    await kubectl([
      definition('kyverno.io', 'ClusterPolicy', 'clusterpolicies', 'Cluster', ['v1']),
      definition('wgpolicyk8s.io', 'PolicyReport', 'policyreports', 'Namespaced', ['v1alpha2']),
    ]);
    await server.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
    const guardrails = Array.from({ length: NAMESPACES }, (_, index) => guardrailsOf(`ns-${index}`, index)).flat();
    await server.create([...POLICIES.map((name) => clusterPolicy(name, 'Enforce')), ...guardrails]);
    await sleep(15_000);
    const guarded = await bench.cli(`snapshot, the same with ${guardrails.length} guardrails and reports`, args, {
      prepare,
      runs: 7,
    });
    bench.target('with guardrails, times the time', guarded.seconds / bare.seconds, 1.5);
    await bench.cli('guardrails', ['guardrails', '--store', store]);
  } finally {
    await server.stop();
  }
}
