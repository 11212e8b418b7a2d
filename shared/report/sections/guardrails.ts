import {
  type Block,
  type BlockColumn,
  NOT_MEASURED,
  paragraph,
  section,
  type TableCell,
  tableBlocks,
  under,
} from '../../documents/blocks.ts';
import { groupBy } from '../../rbac/collections.ts';
import { formatList } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import { markedName } from '../../timeline/coverage.ts';
import { csvName, doubtfulFirst } from './cells.ts';

function measureCell(measure: number | string): TableCell {
  return typeof measure === 'number' ? measure : { text: measure, tone: 'muted' };
}

function clusterTable(report: Report): Block[] {
  const titles = ['Namespaces', 'Pod Security', 'Quota', 'Default deny', 'Enforced policy', 'Policy failures'];
  const measured = new Map(report.guardrails.clusters.map((row) => [row.cluster, row]));
  return tableBlocks(doubtfulFirst(report), {
    columns: [['Cluster', 21], ...titles.map((title): BlockColumn => [title, 13, 'numeric'])],
    row(coverage) {
      const row = measured.get(coverage.cluster);
      if (!row) return [markedName(coverage), ...titles.map(() => NOT_MEASURED)];
      const { old, namespaces, podSecurity, quota, defaultDeny, enforced, failing } = row;
      return [
        { text: markedName(coverage), note: old ? 'partly from an older reading' : undefined },
        ...[namespaces, podSecurity, quota, defaultDeny, enforced, failing].map(measureCell),
      ];
    },
    none: 'No cluster is in use.',
    cap: [25, csvName(report, 'guardrails')],
  });
}

function changeTable(report: Report): Block[] {
  return tableBlocks(report.guardrails.changes, {
    columns: [
      ['Effect', 52],
      ['Guardrail', 150],
      ['Where', 120],
      ['Change', 170],
    ],
    row: ({ weakened, object, place, change }) => [
      weakened ? { text: 'Weakened', tone: 'high', bold: true } : '',
      object,
      place,
      change,
    ],
    cap: [20, csvName(report, 'guardrail-changes')],
  });
}

function auditTable(report: Report): Block[] {
  const all = report.guardrails.clusters.flatMap(({ cluster, longInAudit }) =>
    longInAudit.map((text) => ({ cluster, text })),
  );
  return tableBlocks([...groupBy(all, ({ text }) => text)], {
    columns: [
      ['Policy', 72],
      ['Where', 28],
    ],
    row: ([text, where]) => [
      text,
      formatList(
        where.map(({ cluster }) => cluster),
        3,
      ),
    ],
    cap: [15, 'the output of rbac-ledger guardrails'],
  });
}

export function guardrailsSection(report: Report): Block[] {
  return [
    section('Guardrails'),
    paragraph(
      'Guardrails limit what a program may do, whoever starts it. The table counts the namespaces in which Pod Security ' +
        'refuses privileged programs, a quota caps resources, the network denies by default and a Kyverno policy is enforced.',
    ),
    ...clusterTable(report),
    ...under('Guardrails that changed', changeTable(report)),
    ...under('Policies that have only warned for more than two weeks', auditTable(report)),
  ];
}
