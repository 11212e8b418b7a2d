import { checkInfo } from '../../shared/checks/catalogue.ts';
import { compareSeverity } from '../../shared/checks/finding.ts';
import { toYaml } from '../../shared/documents/yaml.ts';
import { type HeldRole, minimalRoles, type RuleRow } from '../../shared/governance/explain.ts';
import { InputError } from '../../shared/input/errors.ts';
import { onlyCluster } from '../../shared/queries/access.ts';
import { describeBinding } from '../../shared/queries/finding-record.ts';
import { explainAcross, loadCluster, type SubjectInCluster } from '../../shared/queries/subject.ts';
import { groupBy } from '../../shared/rbac/collections.ts';
import { describeResource, describeScope, formatList } from '../../shared/rbac/describe.ts';
import { parseSubject, type Subject, subjectKind, subjectName } from '../../shared/rbac/subject.ts';
import { findingsIn } from '../../shared/timeline/findings.ts';
import type { View } from '../../shared/timeline/view.ts';
import { type Define, type QueryOptions, query } from '../options.ts';
import { noteCoverageWarnings, printCoverage } from '../print-coverage.ts';
import { indented, table } from '../table.ts';
import type { Terminal } from '../terminal.ts';
import { openWorkspace } from '../workspace.ts';

const MOST_ACCOUNTS = 25;

function reasonOf({ reasons, unexplained, ineffective }: RuleRow): string {
  const lacking =
    reasons.length === 0 ? 'NO REASON' : unexplained.length > 0 && `NO REASON for ${unexplained.join(', ')}`;
  return [...reasons, lacking, ineffective && `does nothing: ${ineffective}`].filter(Boolean).join('; ');
}

function roleLines({ role, namespaces, via, doubt, reasons, rules }: HeldRole, columns?: number): string[] {
  const rows = rules.map((row) => [
    row.apiGroup === null ? '(URL)' : row.apiGroup || '(core)',
    row.resource + (row.names ? ` named ${formatList(row.names)}` : ''),
    row.verbs.join(', '),
    reasonOf(row),
  ]);
  const heading = `${role}, ${formatList(namespaces.map(describeScope))}${doubt ? ` (the role is ${doubt})` : ''}`;
  const notes = [
    `Bound by ${formatList(via.map(describeBinding), 4)}`,
    ...reasons.map((reason) => `Reason: ${reason}`),
  ];
  return [
    '',
    ...indented(heading, 2, columns),
    ...notes.flatMap((note) => indented(note, 4, columns)),
    ...(rows.length > 0 ? table(['API GROUP', 'RESOURCE', 'VERBS', 'REASON'], rows, columns, 4) : []),
  ];
}

function section(title: string, header: string[], rows: string[][], columns?: number): string[] {
  return rows.length > 0 ? ['', `  ${title}`, ...table(header, rows, columns, 4)] : ['', `  ${title}: none.`];
}

function bodyOf(
  subject: Subject,
  { roles, workloads, members, findings, becomes }: SubjectInCluster,
  columns?: number,
): string[] {
  const needs = roles.flatMap(({ rules }) => rules).flatMap((row) => row.steps.map((step) => ({ step, row })));
  const workflow = [...groupBy(needs, ({ step }) => step)]
    .sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }))
    .map(([step, uses]) => [
      step,
      uses.map(({ row }) => describeResource(row.apiGroup ?? '', row.resource)).join(', '),
    ]);
  const risks = findings
    .sort((a, b) => compareSeverity(a.severity, b.severity))
    .map((each) => [
      each.severity,
      each.check,
      describeScope(each.namespace),
      each.status,
      each.subject === subject ? '' : each.subject,
      `${checkInfo(each.check).consequence} ${each.detail ?? ''}`.trim(),
    ]);
  const accounts = becomes
    .map((step) => ({ ...step, findings: step.findings.sort((a, b) => compareSeverity(a.severity, b.severity)) }))
    .sort(
      (a, b) =>
        compareSeverity(a.findings[0]?.severity ?? 'low', b.findings[0]?.severity ?? 'low') ||
        b.findings.length - a.findings.length,
    )
    .map(({ account, by, from, findings: theirs }) => [
      account,
      by + (from === subject ? '' : `, as ${from}`),
      formatList([...new Set(theirs.map(({ check, severity }) => `${check} (${severity})`))], 3),
    ]);
  const who = {
    serviceaccount: `Runs as it: ${workloads ? formatList(workloads, 20) || 'no workload' : 'workloads were not collected'}`,
    group: `Members: ${members ? formatList(members.map(subjectName), 50) || 'nobody' : 'not known without a roster'}`,
    user: '',
    iam: '',
  }[subjectKind(subject)];
  return [
    ...(who ? indented(who, 2, columns) : []),
    ...roles.flatMap((role) => roleLines(role, columns)),
    ...(workflow.length > 0 ? section('Workflow', ['STEP', 'USES'], workflow, columns) : []),
    ...section('Findings', ['SEVERITY', 'CHECK', 'SCOPE', 'STATUS', 'THROUGH', 'RISK'], risks, columns),
    ...section(
      'Service accounts that it can become',
      ['ACCOUNT', 'BY', 'ITS FINDINGS'],
      accounts.slice(0, MOST_ACCOUNTS),
      columns,
    ),
    ...(accounts.length > MOST_ACCOUNTS
      ? [`    and ${accounts.length - MOST_ACCOUNTS} more, which --json lists.`]
      : []),
    '',
  ];
}

async function printMinimal(terminal: Terminal, view: View, subject: Subject, json?: boolean): Promise<void> {
  const cluster = await loadCluster(view, onlyCluster(view));
  const roles = minimalRoles(cluster, subject);
  if (roles.length === 0) throw new InputError(`${subject} holds no role in ${onlyCluster(view).name}.`);
  if (json) terminal.json({ roles, coverage: view.coverage });
  else terminal.stdout(roles.map((role) => toYaml(role)).join('---\n'));
  if (!cluster.snapshot.discovery)
    terminal.note('warning: the snapshot does not say which APIs are served, so only malformed rules were removed.');
  noteCoverageWarnings(terminal, view);
}

export const define: Define = (command, terminal) =>
  query(
    command,
    'explain serviceaccount:ci/runner',
    'explain user:ana@example.com --at 2026-11-14',
    'explain serviceaccount:ops/drainer --minimal --cluster production',
  )
    .argument('<subject>', 'user:NAME, group:NAME, serviceaccount:NAMESPACE/NAME or iam:ARN')
    .option('--minimal', 'print its roles as YAML, without the rules that do nothing in that cluster')
    .action(async (typed: string, options: QueryOptions & { minimal?: boolean }) => {
      const subject = parseSubject(typed);
      const view = await (await openWorkspace(command, terminal)).view(options);
      if (options.minimal) return printMinimal(terminal, view, subject, options.json);
      const findings = await findingsIn(view);
      const clusters = await explainAcross(findings, subject);
      if (options.json) return terminal.json({ subject, clusters, coverage: findings.view.coverage });
      if (clusters.length === 0)
        terminal.print(
          `No binding names ${subject}. Check the spelling; it may also have access through groups that are not on record.`,
        );
      const bodies = clusters.map((each) => ({
        cluster: each.cluster,
        lines: bodyOf(subject, each, terminal.columns),
      }));
      for (const same of groupBy(bodies, ({ lines }) => lines.join('\n')).values()) {
        terminal.print(
          indented(`${subject} in ${same.map(({ cluster }) => cluster).join(', ')}`, 0, terminal.columns),
          same[0].lines,
        );
      }
      printCoverage(terminal, findings.view, true);
    });
