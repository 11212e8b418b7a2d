import { type Command, Option } from 'commander';
import { draftEntries, renewEntries, type Terms } from '../shared/governance/draft.ts';
import { type Filter, passes } from '../shared/governance/filter.ts';
import { type Exception, isSheet } from '../shared/governance/register.ts';
import { EXCEPTION_STATES, type ExceptionStatus, isOpen, type TriagedFinding } from '../shared/governance/triage.ts';
import { addToDay, parseDay, parseSpan, SPAN, toDay } from '../shared/input/dates.ts';
import { InputError } from '../shared/input/errors.ts';
import { fitsAny } from '../shared/input/pattern.ts';
import { registerCsv, registerYaml } from '../shared/queries/register-files.ts';
import { findingsByCluster, findingsIn } from '../shared/timeline/findings.ts';
import type { View } from '../shared/timeline/view.ts';
import { parseChoices, withFilter } from './finding-filter.ts';
import { type QueryOptions, repeated, withClusters, withExamples } from './options.ts';
import { noteCoverageWarnings } from './print-coverage.ts';
import type { Terminal } from './terminal.ts';
import { openWorkspace, type Workspace } from './workspace.ts';

interface TermsOptions extends Pick<QueryOptions, 'cluster'>, Omit<Filter, 'state'> {
  state?: string[];
  exception?: string[];
  owner?: string;
  approver: string[];
  expires: string;
  reason?: string;
  ticket?: string;
  format?: 'yaml' | 'csv';
}

interface Register {
  view: View;
  matching: TriagedFinding[];
  standings: ExceptionStatus[];
}

export function withStates(command: Command): Command {
  return command.option('--state <list>', EXCEPTION_STATES.join(', '), parseChoices(EXCEPTION_STATES));
}

/** A file of entries does nothing until something names it. */
export function noteNoRegister({ config, terminal }: Workspace, { policy }: View): void {
  if (config.exceptions.file || policy.register.length > 0) return;
  terminal.note('No register is in force. Name its file as exceptions.file in the config, or with --exceptions.');
}

/** Whether an entry is in use is decided over the whole fleet, whichever clusters were chosen. */
export async function judgeRegister(
  whole: View,
  chosen: View,
  keep: (judged: TriagedFinding, takenAt: string) => boolean,
): Promise<Register> {
  const findings = await findingsIn(whole);
  const matching: TriagedFinding[][] = [];
  for await (const { cluster, findings: all } of findingsByCluster(findings)) {
    if (!chosen.expected.some(({ id }) => id === cluster.id)) continue;
    matching.push(all.filter((judged) => keep(judged, cluster.snapshot.takenAt)));
  }
  return { view: chosen, matching: matching.flat(), standings: findings.exceptions() };
}

function termsOf({ owner, approver, expires, reason, ticket }: TermsOptions, { time, policy }: View): Terms {
  const approved = toDay(time, policy.timeZone);
  return {
    owner,
    approvers: approver,
    approved,
    reason,
    ticket,
    expires: SPAN.test(expires) ? addToDay(approved, parseSpan(expires)) : parseDay(expires),
  };
}

/** `draft` and `renew` differ only in which findings they look at, and what they make of them. */
function defineWriter(
  command: Command,
  terminal: Terminal,
  keep: (judged: TriagedFinding) => boolean,
  write: (register: Register, terms: Terms, options: TermsOptions) => Exception[],
): void {
  withFilter(withClusters(command))
    .requiredOption('--approver <address>', 'who approves; repeat it for a second', repeated)
    .requiredOption('--expires <date>', 'the last day, or a length of time such as 90d')
    .option('--reason <text>', 'why the access is needed')
    .option('--ticket <id>', 'where the approval is on record')
    .addOption(new Option('--format <format>', "(default: the register's)").choices(['yaml', 'csv']))
    .action(async (options: TermsOptions) => {
      const workspace = await openWorkspace(command, terminal);
      const { state: _, ...filter } = options;
      const register = await judgeRegister(
        await workspace.view({}),
        await workspace.view(options),
        (judged, takenAt) => keep(judged) && passes(filter, judged, takenAt),
      );
      noteCoverageWarnings(terminal, register.view);
      const entries = write(register, termsOf(options, register.view), options);
      const csv = options.format ? options.format === 'csv' : isSheet(workspace.config.exceptions.file ?? '');
      terminal.stdout(csv ? registerCsv(entries) : registerYaml(entries));
      noteNoRegister(workspace, register.view);
    });
}

function draft({ view, matching }: Register, terms: Terms): Exception[] {
  if (matching.length === 0)
    throw new InputError('No open finding passes these filters, so there is nothing to accept.');
  return draftEntries(matching, terms, view.policy);
}

function renew({ view, matching, standings }: Register, terms: Terms, { exception, state }: TermsOptions): Exception[] {
  const inUse = new Set(matching.map((judged) => judged.exception?.id));
  const states = state ?? (exception ? ['expired', 'expiring', 'active'] : ['expired', 'expiring']);
  const due = standings.filter(
    (entry) => inUse.has(entry.id) && states.includes(entry.state) && fitsAny(exception ?? ['*'], entry.id),
  );
  if (due.length === 0)
    throw new InputError(`No ${states.join(' or ')} entry covers a finding that passes these filters.`);
  return renewEntries(due, terms, view.policy);
}

/** `exceptions draft` and `exceptions renew`. */
export function defineDrafting(command: Command, terminal: Terminal): void {
  const drafting = withExamples(
    command.command('draft').description('print entries that accept the open findings which pass the filters'),
    'exceptions draft --subject "serviceaccount:argocd/*" --owner platform --approver ciso@example.com \\\n      --expires 2027-06-30 --reason "Argo CD deploys everything" >> exceptions.yaml',
  ).requiredOption('--owner <owner>', 'an address, or a team from the config');
  defineWriter(drafting, terminal, isOpen, draft);

  const renewing = withExamples(
    withStates(
      command
        .command('renew')
        .description('print expired and expiring entries with a new approval, to replace the old'),
    ),
    'exceptions renew --exception EX-7 --approver ciso@example.com --expires 6mo',
  )
    .option('--exception <id>', 'this entry, even if it is not yet expiring', repeated)
    .option('--owner <owner>', 'a new owner');
  defineWriter(renewing, terminal, (judged) => judged.exception !== undefined, renew);
}
