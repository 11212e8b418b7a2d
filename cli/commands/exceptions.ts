import { isCalled } from '../../shared/governance/cluster-names.ts';
import type { ExceptionStatus } from '../../shared/governance/triage.ts';
import { fitsAny } from '../../shared/input/pattern.ts';
import { formatCount, formatList } from '../../shared/rbac/describe.ts';
import { exceptionNotes } from '../../shared/tables/register.ts';
import { defineDrafting, judgeRegister, noteNoRegister, withStates } from '../draft-exceptions.ts';
import { type Define, type QueryOptions, query, repeated, withExamples } from '../options.ts';
import { printCoverage } from '../print-coverage.ts';
import { table } from '../table.ts';
import { openWorkspace } from '../workspace.ts';

function listing(standings: ExceptionStatus[], columns?: number): string[] {
  const rows = standings.map((entry) => {
    const { id, state, expires, daysLeft, owner, approvers, subject, checks, problems, line } = entry;
    const notes = exceptionNotes({ ...entry, problems: problems.map((problem) => `line ${line}: ${problem}`) });
    return [
      id,
      state,
      expires,
      daysLeft ?? '',
      owner,
      approvers.join(', '),
      `${subject}: ${formatList(checks, 3)}`,
      notes.join('; '),
    ];
  });
  return table(['ID', 'STATE', 'EXPIRES', 'DAYS', 'OWNER', 'APPROVER', 'COVERS', 'NOTE'], rows, columns);
}

export const define: Define = (command, terminal) => {
  const list = command
    .command('list', { isDefault: true })
    .description('the register, by expiry and owner (the default)');
  withExamples(command, 'exceptions --state expiring,expired', 'exceptions draft --help');
  withStates(query(list, 'exceptions', 'exceptions --state expiring,expired --owner platform'))
    .option('--owner <pattern>', 'only entries of this owner', repeated)
    .action(async (options: QueryOptions & { state?: string[]; owner?: string[] }) => {
      const workspace = await openWorkspace(command, terminal);
      const view = await workspace.view(options);
      const { standings } = await judgeRegister(
        options.cluster ? await workspace.view({ at: options.at }) : view,
        view,
        () => false,
      );
      const exceptions = standings.filter(
        ({ state, owner, clusters }) =>
          (options.state?.includes(state) ?? true) &&
          fitsAny(options.owner ?? ['*'], owner) &&
          (!options.cluster || state === 'invalid' || view.expected.some((cluster) => isCalled(cluster, clusters))),
      );
      if (!options.at) noteNoRegister(workspace, view);
      if (options.json) return terminal.json({ exceptions, coverage: view.coverage });
      const none =
        standings.length > 0
          ? `The register has ${formatCount(standings.length, 'exception')}, and none passes these filters.`
          : 'No exceptions.';
      terminal.print(exceptions.length > 0 ? listing(exceptions, terminal.columns) : none);
      printCoverage(terminal, view);
    });
  defineDrafting(command, terminal);
};
