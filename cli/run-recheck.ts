import { formatTime } from '../shared/input/dates.ts';
import { recheckOutcome } from '../shared/recheck/outcome.ts';
import { type RecheckRequest, recheckHeader, scheduledFollowUps, toWhen } from '../shared/recheck/recheck.ts';
import { changesSince } from '../shared/timeline/changes.ts';
import type { ClusterChanges } from '../shared/timeline/cluster-changes.ts';
import { selecting } from '../shared/timeline/view.ts';
import { printCoverage } from './print-coverage.ts';
import { type Publisher, printPublished } from './publish.ts';
import { printTaken, type SnapshotResult, type SourceOptions, takeSnapshot } from './take-snapshot.ts';
import type { Workspace } from './workspace.ts';

async function changesOf({ entry, view, changes }: SnapshotResult, request: RecheckRequest): Promise<ClusterChanges[]> {
  const since = toWhen(request.since);
  const read = new Set(entry.event.clusters.map(({ name }) => name));
  if (!since) return changes.filter(({ cluster }) => read.has(cluster));
  const all: ClusterChanges[] = [];
  const expected = view.expected.filter(({ name }) => read.has(name));
  for await (const each of changesSince(selecting(view, expected), since)) all.push(each);
  return all;
}

/** One recheck on this machine. It prints what it found, unless JSON is wanted, and returns that JSON. */
export async function runRecheck(
  workspace: Workspace,
  publisher: Publisher,
  options: SourceOptions & { json?: boolean },
  { id, ...request }: RecheckRequest & { id: string },
): Promise<object> {
  const { terminal, ledger, config } = workspace;
  const why = { id, ...recheckHeader(request) };
  const taken = await takeSnapshot(workspace, { ...options, cluster: request.clusters }, why);
  const { entry } = taken;
  const changes = await changesOf(taken, request);
  terminal.progress('Writing the report');
  const { made, messages } = await recheckOutcome(ledger, entry, config, terminal.now());
  const published = await publisher.publish(messages, made);
  const followUps = scheduledFollowUps(entry);
  if (!options.json) {
    printTaken(workspace, { ...taken, changes });
    printCoverage(terminal, taken.view, true);
    terminal.print('');
    printPublished(terminal, published, made);
    const times = followUps.map(({ due }) => formatTime(due, taken.view.policy.timeZone));
    if (times.length > 0)
      terminal.print(
        `Follow-ups are due at ${times.join(' and ')}. \`rbac-ledger recheck --due\` runs each, as from cron.`,
      );
  }
  const { coverage } = taken.view;
  return {
    run: entry.seq,
    head: entry.hash,
    clusters: changes,
    coverage,
    verdict: made.report.verdict,
    followUps,
    ...published,
  };
}
