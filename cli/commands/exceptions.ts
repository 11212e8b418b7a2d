import { type Command, Option } from 'commander';
import { toYaml } from '../../shared/documents/yaml.ts';
import { isCalled } from '../../shared/governance/cluster-names.ts';
import { type Approval, draftEntries, renewEntries } from '../../shared/governance/draft.ts';
import { type Filter, passes } from '../../shared/governance/filter.ts';
import { type Exception, isSheet } from '../../shared/governance/register.ts';
import { EXCEPTION_STATES, type ExceptionStatus, isOpen, type TriagedFinding } from '../../shared/governance/triage.ts';
import { addToDay, parseDay, parseSpan, SPAN, toDay } from '../../shared/input/dates.ts';
import { InputError } from '../../shared/input/errors.ts';
import { fitsAny } from '../../shared/input/pattern.ts';
import { OWNER_COLUMN } from '../../shared/queries/columns.ts';
import { formatCount, formatList } from '../../shared/rbac/describe.ts';
import { type Column, fieldColumns } from '../../shared/tables/columns.ts';
import { toCsv } from '../../shared/tables/csv.ts';
import { exceptionNotes, REGISTER_FIELDS, registerColumns } from '../../shared/tables/register.ts';
import { findingsByCluster, findingsIn, readRegister } from '../../shared/timeline/findings.ts';
import type { View } from '../../shared/timeline/view.ts';
import { withFilter, withStates } from '../finding-filter.ts';
import { type Define, query, repeated, withClusters, withExamples } from '../options.ts';
import { coverageLines, noteCoverageWarnings } from '../print-coverage.ts';
import { table } from '../table.ts';
import type { QueryOptions, Workspace } from '../workspace.ts';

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

interface Options extends Pick<QueryOptions, 'cluster'>, Omit<Filter, 'state'> {
  state?: string[];
  exception?: string[];
  owner?: string;
  approver: string[];
  expires: string;
  reason?: string;
  ticket?: string;
  format?: 'yaml' | 'csv';
}

/** Drafted entries have no effect until the config or --exceptions names their file. */
function noteNoRegister({ config, terminal }: Workspace, { policy }: View): void {
  if (config.exceptions.file || policy.register.length > 0) return;
  terminal.note('No register is in force. Name its file as exceptions.file in the config, or with --exceptions.');
}

function parseApproval({ owner, approver, expires, reason, ticket }: Options, { time, policy }: View): Approval {
  const approved = toDay(time, policy.timeZone);
  const lastDay = SPAN.test(expires) ? addToDay(approved, parseSpan(expires)) : parseDay(expires);
  return { owner, approvers: approver, approved, reason, ticket, expires: lastDay };
}

/** A field with one value is written as that value, and an empty one is left out. */
function registerYaml(entries: Exception[]): string {
  const fields = (entry: Exception): [string, string | string[]][] =>
    REGISTER_FIELDS.map(([heading, cell]) => {
      const values = [cell(entry)].flat();
      return [heading, values.length > 1 || heading === 'checks' ? values : (values[0] ?? '')];
    });
  const filled = entries.map((entry) => Object.fromEntries(fields(entry).filter(([, value]) => value !== '')));
  return toYaml(filled, { flowLevel: 2, lineWidth: -1 });
}

/** Makes entries for the findings that passed the filters. */
type MakeEntries = (
  matching: TriagedFinding[],
  register: ExceptionStatus[],
  view: View,
  options: Options,
) => Exception[];

const draft: MakeEntries = (matching, _register, view, options) => {
  const approval = parseApproval(options, view);
  if (matching.length === 0)
    throw new InputError('No open finding passes these filters, so there is nothing to accept.');
  return draftEntries(matching, approval, view.policy);
};

const renew: MakeEntries = (matching, register, view, options) => {
  const approval = parseApproval(options, view);
  const { exception, state } = options;
  const inUse = new Set(matching.map((triaged) => triaged.exception?.id));
  const states = state ?? (exception ? ['expired', 'expiring', 'active'] : ['expired', 'expiring']);
  const due = register.filter(
    (entry) => inUse.has(entry.id) && states.includes(entry.state) && fitsAny(exception ?? ['*'], entry.id),
  );
  if (due.length === 0)
    throw new InputError(`No ${states.join(' or ')} entry covers a finding that passes these filters.`);
  return renewEntries(due, approval, view.policy);
};

/** `draft` and `renew` differ only in which findings they look at, and what they make of them. */
function defineWriter(
  command: Command,
  open: () => Promise<Workspace>,
  keep: (triaged: TriagedFinding) => boolean,
  makeEntries: MakeEntries,
): void {
  withFilter(withClusters(command))
    .requiredOption('--approver <address>', 'who approves; repeat it for a second', repeated)
    .requiredOption('--expires <date>', 'the last day, or a length of time such as 90d')
    .option('--reason <text>', 'why the access is needed')
    .option('--ticket <id>', 'where the approval is on record')
    .addOption(new Option('--format <format>', "(default: the register's)").choices(['yaml', 'csv']))
    .action(async (options: Options) => {
      const workspace = await open();
      const { state: _, ...filter } = options;
      const view = await workspace.view(options);
      // The whole fleet is read, since an entry's state depends on all the findings that it covers.
      const fleet = await findingsIn(await workspace.view({}));
      const matching: TriagedFinding[][] = [];
      for await (const { cluster, findings } of findingsByCluster(fleet)) {
        if (!view.expected.some(({ id }) => id === cluster.id)) continue;
        matching.push(findings.filter((each) => keep(each) && passes(filter, each, cluster.snapshot.takenAt)));
      }
      noteCoverageWarnings(workspace.terminal, view);
      const entries = makeEntries(matching.flat(), fleet.exceptions(), view, options);
      const csv = options.format ? options.format === 'csv' : isSheet(workspace.config.exceptions.file ?? '');
      workspace.terminal.stdout(csv ? toCsv(registerColumns(), entries) : registerYaml(entries));
      noteNoRegister(workspace, view);
    });
}

/** `exceptions draft` and `exceptions renew`. */
function defineDrafting(command: Command, open: () => Promise<Workspace>): void {
  const drafting = withExamples(
    command.command('draft').description('print entries that accept the open findings which pass the filters'),
    'exceptions draft --subject "serviceaccount:argocd/*" --owner platform --approver ciso@example.com \\\n      --expires 2027-06-30 --reason "Argo CD deploys everything" >> exceptions.yaml',
  ).requiredOption('--owner <owner>', 'an address, or a team from the config');
  defineWriter(drafting, open, isOpen, draft);

  const renewing = command
    .command('renew')
    .description('print expired and expiring entries with a new approval, to replace the old');
  withExamples(
    withStates(renewing, EXCEPTION_STATES),
    'exceptions renew --exception EX-7 --approver ciso@example.com --expires 6mo',
  )
    .option('--exception <id>', 'this entry, even if it is not yet expiring', repeated)
    .option('--owner <owner>', 'a new owner');
  defineWriter(renewing, open, (triaged) => triaged.exception !== undefined, renew);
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
