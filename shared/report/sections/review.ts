import { type Blocks, section, under } from '../../documents/blocks.ts';
import { numeric, type TableColumn, table } from '../../documents/table.ts';
import { UNOWNED } from '../../governance/owners.ts';
import type { Report } from '../../records/report.ts';
import { type ReviewSummary, ROW_STATES, type Totals } from '../../records/review.ts';
import { describeReview, STATE_NAMES } from '../../review/summary.ts';
import { holderColumn } from './cells.ts';

const REST = 'the output of rbac-ledger review status';

type TotalsRow = [label: string, totals: Totals];

const TOTALS_COLUMNS: TableColumn<TotalsRow>[] = [
  ['Rows of', ([label]) => label, 20],
  ['Total', ([, totals]) => totals.all.rows, numeric(8)],
  ...ROW_STATES.map(
    (state): TableColumn<TotalsRow> => [STATE_NAMES[state], ([, totals]) => totals[state].rows, numeric(12)],
  ),
];

const OUTSTANDING_COLUMNS: TableColumn<ReviewSummary['outstanding'][number]>[] = [
  holderColumn(34),
  ['Owner', (row) => row.owner ?? UNOWNED, 20],
  ['Outstanding', (row) => ({ text: STATE_NAMES[row.state], note: row.obstacles.slice(0, 2).join('; ') }), 46],
];

export function reviewSection({ review, type }: Report): Blocks {
  if (!review) return type === 'quarter' && section('Access review', 'No access review of this period is on record.');
  const totals: TotalsRow[] = [
    ['All', review.totals],
    ['People', review.people],
    ['Service accounts', review.serviceAccounts],
    ...review.owners.map((each): TotalsRow => [`Owner: ${each.owner ?? UNOWNED}`, each.totals]),
  ];
  const signed = review.signOffs.map(
    ({ by, entry, result }) => `${by}, in entry ${entry}, accepted the result ${result}`,
  );
  return section(
    'Access review',
    describeReview(review),
    table(totals, TOTALS_COLUMNS, { cap: [40, REST] }),
    under('Decided, and not yet carried out', table(review.outstanding, OUTSTANDING_COLUMNS, { cap: [25, REST] })),
    under('Sign-offs', signed),
  );
}
