import { isCalled } from '../../shared/governance/cluster-names.ts';
import { EXCEPTION_STATES, type ExceptionStatus } from '../../shared/governance/triage.ts';
import { fitsAny } from '../../shared/input/pattern.ts';
import { OWNER_COLUMN } from '../../shared/queries/columns.ts';
import { formatCount, formatList } from '../../shared/rbac/describe.ts';
import { type Column, fieldColumns } from '../../shared/tables/columns.ts';
import { exceptionNotes } from '../../shared/tables/register.ts';
import { findingsIn, readRegister } from '../../shared/timeline/findings.ts';
import { defineDrafting, noteNoRegister } from '../draft-exceptions.ts';
import { withStates } from '../finding-filter.ts';
import { type Define, query, repeated, withExamples } from '../options.ts';
import { coverageLines } from '../print-coverage.ts';
import { table } from '../table.ts';
import type { QueryOptions } from '../workspace.ts';

const COLUMNS: Column<ExceptionStatus>[] = [
  ...fieldColumns('id', 'state', 'expires'),
  ['days', ({ daysLeft }) => daysLeft],
  OWNER_COLUMN,
  ['approver', ({ approvers }) => approvers.join(', ')],
  ['covers', ({ subject, checks }) => `${subject}: ${formatList(checks, 3)}`],
  ['note', describeNotes],
];

function describeNotes(entry: ExceptionStatus): string {
  const problems = entry.problems.map((problem) => `line ${entry.line}: ${problem}`);
  return exceptionNotes({ ...entry, problems }).join('; ');
}

export const define: Define = (command, terminal, open) => {
  const list = command
    .command('list', { isDefault: true })
    .description('the register, by expiry and owner (the default)');
  withExamples(command, 'exceptions --state expiring,expired', 'exceptions draft --help');
  withStates(query(list, 'exceptions', 'exceptions --state expiring,expired --owner platform'), EXCEPTION_STATES)
    .option('--owner <pattern>', 'only entries of this owner', repeated)
    .action(async (options: QueryOptions & { state?: string[]; owner?: string[] }) => {
      const workspace = await open();
      const view = await workspace.view(options);
      // An entry is in use if it covers a finding anywhere in the fleet, whichever clusters were chosen.
      const fleet = options.cluster ? await workspace.view({ at: options.at }) : view;
      const register = await readRegister(await findingsIn(fleet));
      const exceptions = register.filter(
        ({ state, owner, clusters }) =>
          (options.state?.includes(state) ?? true) &&
          fitsAny(options.owner ?? ['*'], owner) &&
          (!options.cluster || state === 'invalid' || view.expected.some((cluster) => isCalled(cluster, clusters))),
      );
      if (!options.at) noteNoRegister(workspace, view);
      terminal.json({ exceptions, coverage: view.coverage });
      const none =
        register.length > 0
          ? `The register has ${formatCount(register.length, 'exception')}, and none passes these filters.`
          : 'No exceptions.';
      terminal.print(exceptions.length > 0 ? table(COLUMNS, exceptions) : none, coverageLines(view));
    });
  defineDrafting(command, open);
};
