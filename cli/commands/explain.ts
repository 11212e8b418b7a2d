import { checkInfo } from '../../shared/checks/catalogue.ts';
import { compareSeverity, type Severity } from '../../shared/checks/finding.ts';
import { toYaml } from '../../shared/documents/yaml.ts';
import { type HeldRole, minimalRoles, type RuleRow } from '../../shared/governance/explain.ts';
import { InputError } from '../../shared/input/errors.ts';
import { onlyCluster } from '../../shared/queries/access.ts';
import { SCOPE_COLUMN } from '../../shared/queries/columns.ts';
import { describeBinding, type FindingRecord } from '../../shared/queries/finding-record.ts';
import { explainAcross, loadCluster, type SubjectInCluster } from '../../shared/queries/subject.ts';
import { describeResource, describeScope, formatList, joinPresent } from '../../shared/rbac/describe.ts';
import { parseSubject, type Subject, subjectKind, subjectName } from '../../shared/rbac/subject.ts';
import { type Column, fieldColumns } from '../../shared/tables/columns.ts';
import { findingsIn } from '../../shared/timeline/findings.ts';
import type { View } from '../../shared/timeline/view.ts';
import { type Define, query } from '../options.ts';
import { coverageLines, noteCoverageWarnings } from '../print-coverage.ts';
import { table, wrapText } from '../table.ts';
import { type Lines, layOut, type Terminal } from '../terminal.ts';
import type { QueryOptions } from '../workspace.ts';

const MOST_ACCOUNTS = 25;

const RULE_COLUMNS: Column<RuleRow>[] = [
  ['api group', ({ apiGroup }) => (apiGroup === null ? '(URL)' : apiGroup || '(core)')],
  ['resource', ({ resource, names }) => resource + (names ? ` named ${formatList(names)}` : '')],
  ['verbs', ({ verbs }) => verbs.join(', ')],
  ['reason', describeReasons],
];

function describeReasons({ reasons, unexplained, ineffective }: RuleRow): string {
  const lacking =
    reasons.length === 0 ? 'NO REASON' : unexplained.length > 0 && `NO REASON for ${unexplained.join(', ')}`;
  return joinPresent([...reasons, lacking, ineffective && `does nothing: ${ineffective}`]);
}

function roleLines({ role, namespaces, via, doubt, reasons, rules }: HeldRole): Lines {
  return [
    '',
    wrapText(`${role}, ${formatList(namespaces.map(describeScope))}${doubt ? ` (the role is ${doubt})` : ''}`, 2),
    wrapText(`Bound by ${formatList(via.map(describeBinding), 4)}`, 4),
    reasons.map((reason) => wrapText(`Reason: ${reason}`, 4)),
    table(RULE_COLUMNS, rules, 4),
  ];
}

function section<Row>(title: string, columns: Column<Row>[], rows: Row[]): Lines {
  return ['', rows.length > 0 ? `  ${title}` : `  ${title}: none.`, table(columns, rows, 4)];
}

function worstFirst<T extends { severity: Severity }>(findings: T[]): T[] {
  return findings.toSorted((a, b) => compareSeverity(a.severity, b.severity));
}

/** The resources that each step of an operator's workflow uses, if the justifications name steps. */
function workflowSection(roles: HeldRole[]): Lines {
  const uses = roles.flatMap(({ rules }) => rules).flatMap((rule) => rule.steps.map((step) => ({ step, ...rule })));
  const rows = [...Map.groupBy(uses, ({ step }) => step)].map(([step, rules]) => ({
    step,
    uses: rules.map(({ apiGroup, resource }) => describeResource(apiGroup ?? '', resource)).join(', '),
  }));
  rows.sort((a, b) => a.step.localeCompare(b.step, 'en', { numeric: true }));
  return rows.length > 0 && section('Workflow', fieldColumns('step', 'uses'), rows);
}

function findingsSection(subject: Subject, findings: FindingRecord[]): Lines {
  const columns: Column<FindingRecord>[] = [
    ...fieldColumns('severity', 'check'),
    SCOPE_COLUMN,
    ...fieldColumns('status'),
    ['through', (finding) => (finding.subject === subject ? '' : finding.subject)],
    ['risk', ({ check, detail }) => `${checkInfo(check).consequence} ${detail ?? ''}`.trim()],
  ];
  return section('Findings', columns, worstFirst(findings));
}

function accountsSection(subject: Subject, becomes: SubjectInCluster['becomes']): Lines {
  const accounts = becomes
    .map((step) => ({ ...step, findings: worstFirst(step.findings) }))
    .sort(
      (a, b) =>
        compareSeverity(a.findings[0]?.severity ?? 'low', b.findings[0]?.severity ?? 'low') ||
        b.findings.length - a.findings.length,
    );
  const label = ({ check, severity }: { check: string; severity: Severity }): string => `${check} (${severity})`;
  const columns: Column<(typeof accounts)[number]>[] = [
    ...fieldColumns('account'),
    ['by', ({ by, from }) => by + (from === subject ? '' : `, as ${from}`)],
    ['its findings', ({ findings }) => formatList([...new Set(findings.map(label))], 3)],
  ];
  return [
    section('Service accounts that it can become', columns, accounts.slice(0, MOST_ACCOUNTS)),
    accounts.length > MOST_ACCOUNTS && `    and ${accounts.length - MOST_ACCOUNTS} more, which --json lists.`,
  ];
}

function clusterLines(subject: Subject, { roles, workloads, members, findings, becomes }: SubjectInCluster): Lines {
  const runners = workloads ? formatList(workloads, 20) || 'no workload' : 'workloads were not collected';
  const people = members ? formatList(members.map(subjectName), 50) || 'nobody' : 'not known without a roster';
  return [
    subjectKind(subject) === 'serviceaccount' && wrapText(`Runs as it: ${runners}`, 2),
    subjectKind(subject) === 'group' && wrapText(`Members: ${people}`, 2),
    roles.map(roleLines),
    workflowSection(roles),
    findingsSection(subject, findings),
    accountsSection(subject, becomes),
    '',
  ];
}

async function printMinimal(terminal: Terminal, view: View, subject: Subject): Promise<void> {
  const cluster = await loadCluster(view, onlyCluster(view));
  const roles = minimalRoles(cluster, subject);
  if (roles.length === 0) throw new InputError(`${subject} holds no role in ${onlyCluster(view).name}.`);
  if (terminal.wantsJson) terminal.json({ roles, coverage: view.coverage });
  else terminal.stdout(roles.map((role) => toYaml(role)).join('---\n'));
  if (!cluster.snapshot.discovery)
    terminal.note('warning: the snapshot does not say which APIs are served, so only malformed rules were removed.');
  noteCoverageWarnings(terminal, view);
}

export const define: Define = (command, terminal, open) =>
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
      const view = await (await open()).view(options);
      if (options.minimal) return printMinimal(terminal, view, subject);
      const findings = await findingsIn(view);
      const clusters = await explainAcross(findings, subject);
      if (terminal.wantsJson) return terminal.json({ subject, clusters, coverage: findings.view.coverage });
      if (clusters.length === 0)
        terminal.print(
          `No binding names ${subject}. Check the spelling; it may also have access through groups that are not on record.`,
        );
      // Clusters in which it holds the same are shown once.
      const alike = Map.groupBy(clusters, (each) => layOut(clusterLines(subject, each), terminal.width).join('\n'));
      for (const [text, same] of alike)
        terminal.print(wrapText(`${subject} in ${same.map(({ cluster }) => cluster).join(', ')}`), text.split('\n'));
      terminal.print(coverageLines(findings.view, true));
    });
