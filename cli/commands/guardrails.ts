import { describeException } from '../../shared/guardrails/describe.ts';
import { failingIn } from '../../shared/guardrails/survey.ts';
import { toDay } from '../../shared/input/dates.ts';
import { InputError } from '../../shared/input/errors.ts';
import { explainRefusal } from '../../shared/queries/guardrail-refusal.ts';
import {
  type ClusterGuardrails,
  describeLongAudit,
  describeMissing,
  describeSources,
  GUARDRAIL_COLUMNS,
  namespaceRows,
  narrowedTo,
  policyColumns,
} from '../../shared/queries/guardrail-status.ts';
import { guardrailsIn } from '../../shared/queries/guardrails.ts';
import { describeScope, formatCount } from '../../shared/rbac/describe.ts';
import type { Column } from '../../shared/tables/columns.ts';
import { type Define, type QueryOptions, query } from '../options.ts';
import { printCoverage } from '../print-coverage.ts';
import { indented, table } from '../table.ts';
import { openWorkspace } from '../workspace.ts';

function section(title: string, lines: string[], columns?: number): string[] {
  return lines.length > 0
    ? ['', `  ${title}`, ...lines.flatMap((line) => indented(line.trim(), line.startsWith(' ') ? 6 : 4, columns))]
    : [];
}

function remarks({ weakened, policies, exceptions }: ClusterGuardrails, zone: string, columns?: number): string[] {
  const losses = weakened.map(
    ({ namespace, description, since }) => `${describeScope(namespace)}, since ${toDay(since, zone)}: ${description}`,
  );
  const lingering = policies.filter(({ longInAudit }) => longInAudit).map((policy) => describeLongAudit(policy, zone));
  const exempted = exceptions.map((each) => `${each.namespace}/${each.name} ${describeException(each)}.`);
  return [
    ...section('Weakened, and not yet restored', losses, columns),
    ...section('In Audit for more than two weeks', lingering, columns),
    ...section('Policy exceptions', exempted, columns),
  ];
}

function indentedTable<Row>(columns: Column<Row, string>[], rows: Row[], width?: number): string[] {
  const cells = rows.map((row) => columns.map(([, cell]) => cell(row)));
  return rows.length > 0
    ? [
        '',
        ...table(
          columns.map(([heading]) => heading.toUpperCase()),
          cells,
          width,
          2,
        ),
      ]
    : [];
}

/** A terminal has no room for a column that only repeats, on every row, what the lines above the table say. */
function namespaceTable(cluster: ClusterGuardrails, width?: number): string[] {
  const rows = namespaceRows(cluster);
  const missing = Object.values(cluster.sources).map(describeMissing);
  const shown = GUARDRAIL_COLUMNS.filter(([, cell]) => !width || !rows.every((row) => missing.includes(cell(row))));
  return indentedTable(shown, rows, width);
}

function overview(cluster: ClusterGuardrails, zone: string, columns?: number): string[] {
  const outside = cluster.clusterFailures.map((each) => `${each.policy}: ${formatCount(failingIn([each]), 'failure')}`);
  return [
    cluster.cluster,
    ...describeSources(cluster, zone).flatMap((line) => indented(line, 2, columns)),
    ...namespaceTable(cluster, columns),
    ...indentedTable(policyColumns(zone), cluster.policies, columns),
    ...section('Failing outside any namespace', outside, columns),
    ...remarks(cluster, zone, columns),
  ];
}

function refusals(cluster: ClusterGuardrails, zone: string, columns?: number): string[] {
  return cluster.namespaces.flatMap((row) => [
    `${cluster.cluster}, namespace ${row.namespace}: why a pod would be refused`,
    ...explainRefusal(cluster, row, zone).flatMap(({ title, lines }, index) =>
      section(`${index + 1}. ${title}`, lines, columns),
    ),
    ...remarks(cluster, zone, columns),
  ]);
}

export const define: Define = (command, terminal) =>
  query(
    command,
    'guardrails                     a table by cluster and namespace',
    'guardrails -n shop             why a pod would be refused there',
    'guardrails --cluster prod --at 2026-11-30 --json',
  )
    .option('-n, --namespace <name>', 'explain what would refuse a pod in this namespace')
    .action(async (options: QueryOptions & { namespace?: string }) => {
      const { namespace } = options;
      const view = await (await openWorkspace(command, terminal)).view(options);
      const all = await guardrailsIn(view);
      const clusters = namespace === undefined ? all : all.flatMap((each) => narrowedTo(each, namespace) ?? []);
      if (namespace !== undefined && clusters.length === 0) {
        throw new InputError(`No snapshot has a namespace called ${namespace}. \`rbac-ledger guardrails\` lists them.`);
      }
      if (options.json) return terminal.json({ clusters, coverage: view.coverage });
      const show = namespace === undefined ? overview : refusals;
      for (const [index, cluster] of clusters.entries()) {
        terminal.print(index > 0 ? [''] : [], show(cluster, view.policy.timeZone, terminal.columns));
      }
      printCoverage(terminal, view);
    });
