import { InputError } from '../../shared/input/errors.ts';
import { changesSince, lastChanges } from '../../shared/timeline/changes.ts';
import type { ClusterChanges } from '../../shared/timeline/cluster-changes.ts';
import { checkRunNumber, type View } from '../../shared/timeline/view.ts';
import { type Define, type QueryOptions, query } from '../options.ts';
import { printChanges } from '../print-changes.ts';
import { printCoverage } from '../print-coverage.ts';
import { openWorkspace, type Workspace } from '../workspace.ts';

interface Options extends QueryOptions {
  since?: string;
  kept?: boolean;
}

async function changesOf(
  workspace: Workspace,
  view: View,
  { since, kept }: Options,
): Promise<AsyncIterable<ClusterChanges>> {
  if (!since) return lastChanges(view, kept);
  const start = await workspace.when(since, 'start');
  if ('run' in start) checkRunNumber(start.run, view.head.seq);
  if ('time' in start ? start.time > view.time : start.run > Math.max(view.fleet.seq, view.fleet.lastRun)) {
    throw new InputError(`--since ${since} is after the point that it would be compared with.`);
  }
  return changesSince(view, start, kept);
}

export const define: Define = (command, terminal) =>
  query(
    command,
    'diff                           what the last run found',
    'diff --since 7d --cluster production',
    'diff --since 2026-11-01 --at 2026-11-30 --json',
  )
    .option('--since <when>', 'compare with the snapshots in force then, and list what came and went in between')
    .option('--kept', 'list the kept grants too')
    .action(async (options: Options) => {
      const workspace = await openWorkspace(command, terminal);
      const view = await workspace.view(options);
      const clusters: ClusterChanges[] = [];
      for await (const changes of await changesOf(workspace, view, options)) {
        if (options.json) clusters.push(changes);
        else printChanges(terminal, changes, view.policy.timeZone);
      }
      if (options.json) terminal.json({ clusters, coverage: view.coverage });
      else printCoverage(terminal, view);
    });
