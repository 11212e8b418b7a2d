import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { parseInstant, parseSpan } from '../shared/input/dates.ts';
import { InputError } from '../shared/input/errors.ts';
import type { Entry } from '../shared/ledger/format.ts';
import { formatList } from '../shared/rbac/describe.ts';
import type { RunEvent, RunHeader } from '../shared/records/events.ts';
import type { Target } from '../shared/run/plan.ts';
import { runFleet } from '../shared/run/run-fleet.ts';
import { fleetTargets, selectTargets } from '../shared/run/targets.ts';
import { listContexts, readCluster } from '../shared/sources/read-cluster.ts';
import { changesInRun } from '../shared/timeline/changes.ts';
import type { ClusterChanges } from '../shared/timeline/cluster-changes.ts';
import { openView, type View } from '../shared/timeline/view.ts';
import { operator } from './operator.ts';
import { repeated, withClusters } from './options.ts';
import { printChanges } from './print-changes.ts';
import { EXIT } from './terminal.ts';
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

async function contextTargets(
  { config }: Workspace,
  { kubeconfig: file, context, allContexts }: SourceOptions,
): Promise<Target[]> {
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
  const targets =
    live || from
      ? fileTargets(options, zone, workspace.terminal.now())
      : await fleetTargets(workspace.config, workspace.ledger, workspace.terminal.now());
  if (live || targets.length === 0) targets.push(...(await contextTargets(workspace, options)));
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
  const header: RunHeader = {
    id: randomUUID(),
    trigger: 'manual',
    ...why,
    by: operator(),
    startedAt: terminal.now().toISOString(),
  };
  const kubeconfigs = new Map();
  const waiting = new Set(targets.map(({ name }) => name));
  const show = (): void =>
    terminal.progress(
      `[${targets.length - waiting.size}/${targets.length}] ${waiting.size > 0 ? `Reading ${formatList([...waiting], 3)}` : 'Closing the run'}`,
    );
  show();
  const entry = await runFleet(
    ledger,
    { header, policy, timeoutMs, allowMissingKinds: options.allowMissingKinds },
    targets,
    {
      read: (source, given) => readCluster(source, { ...given, kubeconfigs }),
      now: terminal.now,
      concurrency: config.concurrency,
      typed: options.from !== undefined,
      onDone({ name }) {
        waiting.delete(name);
        show();
      },
    },
  );
  const view = await openView(ledger, { now: terminal.now(), policy: async () => policy });
  const changes: ClusterChanges[] = [];
  for await (const each of changesInRun(view, entry)) changes.push(each);
  for (const result of entry.event.clusters) {
    if (result.status !== 'unreadable') continue;
    terminal.note(`error: ${result.name} is unreadable: ${result.reason}`);
    terminal.exitCode = EXIT.incomplete;
  }
  return { entry, view, changes };
}

const MOST_ROWS = 20;

export function printTaken({ terminal, ledger }: Workspace, { entry, view, changes }: SnapshotResult): void {
  const inRun = new Set(entry.event.clusters.map(({ name }) => name));
  for (const each of changes)
    if (inRun.has(each.cluster)) printChanges(terminal, each, view.policy.timeZone, MOST_ROWS);
  terminal.print(`Recorded as run ${entry.seq} in ${ledger.store.location}. Head: ${entry.hash}`);
}
