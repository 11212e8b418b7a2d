import { type Define, withExamples } from '../options.ts';
import { printCoverage } from '../print-coverage.ts';
import { printTaken, type SourceOptions, takeSnapshot, withSources } from '../take-snapshot.ts';
import { openWorkspace } from '../workspace.ts';

export const define: Define = (command, terminal) =>
  withExamples(
    withSources(command).option('--json', 'print JSON'),
    'snapshot                       the clusters in the config, or else the current context',
    'snapshot --all-contexts',
    'snapshot --from edge=dump.json --taken-at 2026-11-14T09:00Z',
    'snapshot --from preview=rendered/ --namespace shop',
  ).action(async (options: SourceOptions & { json?: boolean }) => {
    const workspace = await openWorkspace(command, terminal);
    const taken = await takeSnapshot(workspace, options);
    const { entry, view, changes } = taken;
    if (options.json)
      return terminal.json({ run: entry.seq, head: entry.hash, clusters: changes, coverage: view.coverage });
    printTaken(workspace, taken);
    printCoverage(terminal, view, true);
  });
