import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { Config } from '../shared/config/config.ts';
import { parseInstant, parseSpan } from '../shared/input/dates.ts';
import { InputError } from '../shared/input/errors.ts';
import type { Entry } from '../shared/ledger/format.ts';
import { formatList } from '../shared/rbac/describe.ts';
import type { RunEvent, RunHeader } from '../shared/records/events.ts';
import type { Target } from '../shared/run/plan.ts';
import { runFleet } from '../shared/run/run-fleet.ts';
import { fleetTargets, selectTargets } from '../shared/run/targets.ts';
import { listContexts, readCluster } from '../shared/sources/read-cluster.ts';
import { type ClusterChanges, changesInRun } from '../shared/timeline/changes.ts';
import { openView, type View } from '../shared/timeline/view.ts';
import { repeated, withClusters } from './options.ts';
import { changeLines } from './print-changes.ts';
import { coverageLines } from './print-coverage.ts';
import { EXIT, type Lines } from './terminal.ts';
import type { Workspace } from './workspace.ts';

export interface SourceOptions {
  kubeconfig?: string;
  context?: string[];
  allContexts?: boolean;
  from?: string[];
  namespace?: string;
  takenAt?: string;
  allowMissingKinds?: boolean;
  timeout?: string;
  cluster?: string[];
}

/** The options of every command that reads clusters. */
export function withSources(command: Command): Command {
  return withClusters(command)
    .option('--kubeconfig <file>', 'read clusters with this kubeconfig')
    .option('--context <name>', 'read this context; may be repeated', repeated)
    .option('--all-contexts', 'read every context')
    .option('--from <cluster=path>', 'read a dump or manifests, from a file or folder; may be repeated', repeated)
    .option('--namespace <name>', 'the namespace of imported objects that name none (default: default)')
    .option('--taken-at <time>', 'when an import was taken')
    .option('--allow-missing-kinds', 'accept an import that lacks an RBAC kind which the last snapshot had')
    .option('--timeout <span>', 'the limit on reading one cluster, such as 30s (default: 5m)');
}

function fileTargets({ from = [], namespace, takenAt: typed }: SourceOptions, zone: string, now: Date): Target[] {
  const takenAt = typed ? parseInstant(typed, 'start', zone, now) : undefined;
  if (takenAt && takenAt > now) throw new InputError(`--taken-at ${typed} is in the future.`);
  return from.map((pair) => {
    const [, name, path] = /^([^=]+)=(.+)$/s.exec(pair) ?? [];
    if (!name || !path)
      throw new InputError(`--from needs a cluster's name and a path, as in --from prod=${pair || 'dump.yaml'}.`);
    if (!existsSync(path)) throw new InputError(`Cannot read ${path}: there is no such file or folder.`);
    return { name, source: { kind: 'files', path, namespace, takenAt: takenAt?.toISOString() } };
  });
}

async function contextTargets(config: Config, options: SourceOptions): Promise<Target[]> {
  const { kubeconfig: file, context, allContexts } = options;
  const { contexts, current } = await listContexts(file);
  const chosen = allContexts ? contexts : (context ?? (current ? [current] : []));
  const stray = chosen.find((name) => !contexts.includes(name));
  if (stray || chosen.length === 0) {
    const fault = stray ? `has no context called ${stray}` : 'has no current context, so pass --context';
    throw new InputError(`${file ?? 'The kubeconfig'} ${fault}. Its contexts: ${formatList(contexts, 20) || 'none'}.`);
  }
  return [...new Set(chosen)].map((name) => ({
    name: config.clusters.find((entry) => entry.context === name && !entry.secret)?.name ?? name,
    source: { kind: 'kubeconfig', file, context: name },
  }));
}

/** The clusters on the command line, or else those of the config, or else the current context. */
export async function chooseTargets(workspace: Workspace, options: SourceOptions, zone: string): Promise<Target[]> {
  const { kubeconfig, context, allContexts, from, takenAt, namespace, cluster = [] } = options;
  const live = Boolean(kubeconfig || context || allContexts);
  if (takenAt && (live || !from)) throw new InputError('--taken-at dates an import with --from, never a live read.');
  if (namespace && !from) throw new InputError('--namespace applies to --from. A cluster is always read whole.');
  const { config, ledger, terminal } = workspace;
  const now = terminal.now();
  const targets = live || from ? fileTargets(options, zone, now) : await fleetTargets(config, ledger, now);
  if (live || targets.length === 0) targets.push(...(await contextTargets(config, options)));
  const twice = targets.find(({ name }, index) => targets.findIndex((other) => other.name === name) < index);
  if (twice)
    throw new InputError(
      `The cluster ${twice.name} is given twice. To read several files as one cluster, put them in a folder.`,
    );
  return selectTargets(targets, cluster);
}

export interface SnapshotResult {
  entry: Entry<RunEvent>;
  view: View;
  changes: ClusterChanges[];
}

export async function takeSnapshot(
  workspace: Workspace,
  options: SourceOptions,
  why?: Pick<RunHeader, 'trigger' | 'reason'>,
): Promise<SnapshotResult> {
  const { terminal, config, ledger } = workspace;
  const timeoutMs = parseSpan(options.timeout ?? config.timeout).toMillis();
  const policy = await workspace.policy();
  const targets = await chooseTargets(workspace, options, policy.timeZone);
  const startedAt = terminal.now().toISOString();
  const header: RunHeader = { id: randomUUID(), trigger: 'manual', ...why, by: workspace.operator, startedAt };
  const kubeconfigs = new Map();
  const waiting = new Set(targets.map(({ name }) => name));
  function showProgress(): void {
    const step = waiting.size > 0 ? `Reading ${formatList([...waiting], 3)}` : 'Closing the run';
    terminal.progress(`[${targets.length - waiting.size}/${targets.length}] ${step}`);
  }
  showProgress();
  const run = { header, policy, timeoutMs, allowMissingKinds: options.allowMissingKinds };
  const entry = await runFleet(ledger, run, targets, {
    read: (source, given) => readCluster(source, { ...given, kubeconfigs }),
    now: terminal.now,
    concurrency: config.concurrency,
    typed: options.from !== undefined,
    onDone({ name }) {
      waiting.delete(name);
      showProgress();
    },
  });
  const view = await openView(ledger, { now: terminal.now(), policy: async () => policy });
  const changes = await Array.fromAsync(changesInRun(view, entry));
  for (const result of entry.event.clusters) {
    if (result.status !== 'unreadable') continue;
    terminal.note(`error: ${result.name} is unreadable: ${result.reason}`);
    terminal.exitCode = EXIT.incomplete;
  }
  return { entry, view, changes };
}

const MOST_ROWS = 20;

export function snapshotLines({ entry, view, changes }: SnapshotResult): Lines {
  const inRun = new Set(entry.event.clusters.map(({ name }) => name));
  return [
    changes.map((each) => inRun.has(each.cluster) && changeLines(each, view.policy.timeZone, MOST_ROWS)),
    `Recorded as run ${entry.seq} in ${view.ledger.store.location}. Head: ${entry.hash}`,
    coverageLines(view, true),
  ];
}

export function snapshotJson({ entry, view, changes }: SnapshotResult): object {
  return { run: entry.seq, head: entry.hash, clusters: changes, coverage: view.coverage };
}
