import pMap from 'p-map';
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
import { loadGuardrails } from '../../shared/queries/guardrails.ts';
import { describeScope, formatCount } from '../../shared/rbac/describe.ts';
import { type Define, query } from '../options.ts';
import { coverageLines } from '../print-coverage.ts';
import { table, wrapText } from '../table.ts';
import type { Lines } from '../terminal.ts';
import type { QueryOptions } from '../workspace.ts';

/** A line that starts with a space is indented under the one before. */
function section(title: string, lines: string[]): Lines {
  const paragraphs = lines.map((line) => wrapText(line.trim(), line.startsWith(' ') ? 6 : 4));
  return lines.length > 0 && ['', `  ${title}`, paragraphs];
}

function remarks({ weakened, policies, exceptions }: ClusterGuardrails, zone: string): Lines {
  const losses = weakened.map(
    ({ namespace, description, since }) => `${describeScope(namespace)}, since ${toDay(since, zone)}: ${description}`,
  );
  const inAudit = policies.filter(({ longInAudit }) => longInAudit).map((policy) => describeLongAudit(policy, zone));
  const exempted = exceptions.map((each) => `${each.namespace}/${each.name} ${describeException(each)}.`);
  return [
    section('Weakened, and not yet restored', losses),
    section('In Audit for more than two weeks', inAudit),
    section('Policy exceptions', exempted),
  ];
}

/** On a terminal, a column is left out if every row only repeats what the lines above the table say is missing. */
function namespaceTable(cluster: ClusterGuardrails, width?: number): Lines {
  const rows = namespaceRows(cluster);
  const missing = Object.values(cluster.sources).map(describeMissing);
  const shown = GUARDRAIL_COLUMNS.filter(([, cell]) => !width || !rows.every((row) => missing.includes(cell(row))));
  return table(shown, rows, 2);
}

function overview(cluster: ClusterGuardrails, zone: string): Lines {
  const outside = cluster.clusterFailures.map((each) => `${each.policy}: ${formatCount(failingIn([each]), 'failure')}`);
  return [
    cluster.cluster,
    describeSources(cluster, zone).map((line) => wrapText(line, 2)),
    cluster.namespaces.length > 0 && ['', (width) => namespaceTable(cluster, width)],
    cluster.policies.length > 0 && ['', table(policyColumns(zone), cluster.policies, 2)],
    section('Failing outside any namespace', outside),
    remarks(cluster, zone),
  ];
}

function refusals(cluster: ClusterGuardrails, zone: string): Lines {
  return cluster.namespaces.map((row) => [
    `${cluster.cluster}, namespace ${row.namespace}: why a pod would be refused`,
    explainRefusal(cluster, row, zone).map(({ title, lines }, index) => section(`${index + 1}. ${title}`, lines)),
    remarks(cluster, zone),
  ]);
}

export const define: Define = (command, terminal, open) =>
  query(
    command,
    'guardrails                     a table by cluster and namespace',
    'guardrails -n shop             why a pod would be refused there',
    'guardrails --cluster prod --at 2026-11-30 --json',
  )
    .option('-n, --namespace <name>', 'explain what would refuse a pod in this namespace')
    .action(async (options: QueryOptions & { namespace?: string }) => {
      const { namespace } = options;
      const view = await (await open()).view(options);
      const all = await pMap(view.clusters, (cluster) => loadGuardrails(view, cluster), { concurrency: 4 });
      const clusters = namespace === undefined ? all : all.flatMap((each) => narrowedTo(each, namespace) ?? []);
      if (namespace !== undefined && clusters.length === 0) {
        throw new InputError(`No snapshot has a namespace called ${namespace}. \`rbac-ledger guardrails\` lists them.`);
      }
      terminal.json({ clusters, coverage: view.coverage });
      const show = namespace === undefined ? overview : refusals;
      const shown = clusters.map((cluster, index) => [index > 0 && '', show(cluster, view.policy.timeZone)]);
      terminal.print(shown, coverageLines(view));
    });
