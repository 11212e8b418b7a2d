import { type Blocks, section, under } from '../../documents/blocks.ts';
import { NOT_MEASURED, numeric, type TableCell, type TableColumn, table } from '../../documents/table.ts';
import { clustersBySentence } from '../../rbac/collections.ts';
import { formatList } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import type { GuardrailRow, GuardrailSummary, Measure } from '../../records/report-access.ts';
import { markedName } from '../../timeline/coverage.ts';
import { csvName, uncoveredFirst } from './cells.ts';

const MEASURES = [
  ['Namespaces', 'namespaces'],
  ['Pod Security', 'podSecurity'],
  ['Quota', 'quota'],
  ['Default deny', 'defaultDeny'],
  ['Enforced policy', 'enforced'],
  ['Policy failures', 'failing'],
] as const;

function measureCell(measure: Measure | undefined): TableCell {
  return typeof measure === 'string' ? { text: measure, tone: 'muted' } : (measure ?? NOT_MEASURED);
}

function clusterTable(report: Report): Blocks {
  const measured = new Map(report.guardrails.clusters.map((row) => [row.cluster, row]));
  const rows = uncoveredFirst(report).map((each) => ({ ...measured.get(each.cluster), name: markedName(each) }));
  const columns: TableColumn<Partial<GuardrailRow> & { name: string }>[] = [
    ['Cluster', ({ name, old }) => ({ text: name, note: old ? 'partly from an older reading' : undefined }), 21],
  ];
  for (const [heading, field] of MEASURES) columns.push([heading, (row) => measureCell(row[field]), numeric(13)]);
  return table(rows, columns, { none: 'No cluster is in use.', cap: [25, csvName(report, 'guardrails')] });
}

const CHANGE_COLUMNS: TableColumn<GuardrailSummary['changes'][number]>[] = [
  ['Effect', (row) => (row.weakened ? { text: 'Weakened', tone: 'high', bold: true } : ''), 52],
  ['Guardrail', (row) => row.object, 150],
  ['Where', (row) => row.place, 120],
  ['Change', (row) => row.change, 170],
];

const LONG_AUDIT_COLUMNS: TableColumn<[policy: string, clusters: string[]]>[] = [
  ['Policy', ([policy]) => policy, 72],
  ['Where', ([, clusters]) => formatList(clusters, 3), 28],
];

export function guardrailsSection(report: Report): Blocks {
  const { clusters, changes } = report.guardrails;
  const longInAudit = clustersBySentence(clusters, (row) => row.longInAudit);
  const changed = table(changes, CHANGE_COLUMNS, { cap: [20, csvName(report, 'guardrail-changes')] });
  const inAudit = table(longInAudit, LONG_AUDIT_COLUMNS, { cap: [15, 'the output of rbac-ledger guardrails'] });
  return section(
    'Guardrails',
    'Guardrails limit what a program may do, whoever starts it. The table counts the namespaces in which Pod Security ' +
      'refuses privileged programs, a quota caps resources, the network denies by default and a Kyverno policy is enforced.',
    clusterTable(report),
    under('Guardrails that changed', changed),
    under('Policies that have only warned for more than two weeks', inAudit),
  );
}
