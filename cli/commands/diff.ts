import { InputError } from '../../shared/input/errors.ts';
import { type ClusterChanges, changesSince, lastChanges } from '../../shared/timeline/changes.ts';
import type { When } from '../../shared/timeline/fleet-state.ts';
import { checkRunNumber, type View } from '../../shared/timeline/view.ts';
import { type Define, query } from '../options.ts';
import { changeLines } from '../print-changes.ts';
import { coverageLines } from '../print-coverage.ts';
import type { QueryOptions, Workspace } from '../workspace.ts';

async function parseSince(workspace: Workspace, view: View, since: string): Promise<When> {
  const start = await workspace.when(since, 'start');
  if ('run' in start) checkRunNumber(start.run, view.head.seq);
  if ('time' in start ? start.time > view.time : start.run > Math.max(view.fleet.seq, view.fleet.lastRun)) {
    throw new InputError(`--since ${since} is after the point that it would be compared with.`);
  }
  return start;
}

export const define: Define = (command, terminal, open) =>
  query(
    command,
    'diff                           what the last run found',
    'diff --since 7d --cluster production',
    'diff --since 2026-11-01 --at 2026-11-30 --json',
  )
    .option('--since <when>', 'compare with the snapshots in force then, and list what came and went in between')
    .option('--kept', 'list the kept grants too')
    .action(async (options: QueryOptions & { since?: string; kept?: boolean }) => {
      const workspace = await open();
      const view = await workspace.view(options);
      const since = options.since && (await parseSince(workspace, view, options.since));
      const clusters: ClusterChanges[] = [];
      for await (const changes of since ? changesSince(view, since, options.kept) : lastChanges(view, options.kept)) {
        if (terminal.wantsJson) clusters.push(changes);
        else terminal.print(changeLines(changes, view.policy.timeZone));
      }
      terminal.json({ clusters, coverage: view.coverage });
      terminal.print(coverageLines(view));
    });
