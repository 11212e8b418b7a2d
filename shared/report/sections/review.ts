import { type Block, type BlockColumn, paragraph, section, tableBlocks, under } from '../../documents/blocks.ts';
import { UNOWNED } from '../../governance/owners.ts';
import type { Report } from '../../records/report.ts';
import { type ReviewSummary, ROW_STATES, type Totals } from '../../records/review.ts';
import { describeReview, STATE_NAMES } from '../../review/summary.ts';
import { holderCell } from './cells.ts';

const REST = 'the output of rbac-ledger review status';

function totalsTable(review: ReviewSummary): Block[] {
  const groups: [string, Totals][] = [
    ['All', review.totals],
    ['People', review.people],
    ['Service accounts', review.serviceAccounts],
    ...review.owners.map(({ owner, totals }): [string, Totals] => [`Owner: ${owner ?? UNOWNED}`, totals]),
  ];
  return tableBlocks(groups, {
    columns: [
      ['Rows of', 20],
      ['Total', 8, 'numeric'],
      ...ROW_STATES.map((state): BlockColumn => [STATE_NAMES[state], 12, 'numeric']),
    ],
    row: ([label, totals]) => [label, totals.all.rows, ...ROW_STATES.map((state) => totals[state].rows)],
    cap: [40, REST],
  });
}

function outstandingTable(review: ReviewSummary): Block[] {
  return tableBlocks(review.outstanding, {
    columns: [
      ['Who, and in which role', 34],
      ['Owner', 20],
      ['Outstanding', 46],
    ],
    row: (row) => [
      holderCell(row),
      row.owner ?? UNOWNED,
      { text: STATE_NAMES[row.state], note: row.obstacles.slice(0, 2).join('; ') },
    ],
    cap: [25, REST],
  });
}

export function reviewSection({ review, type }: Report): Block[] {
  const title = section('Access review');
  if (!review) return type === 'quarter' ? [title, paragraph('No access review of this period is on record.')] : [];
  const signed = review.signOffs.map(({ by, entry, result }) =>
    paragraph(`${by}, in entry ${entry}, accepted the result ${result}`),
  );
  return [
    title,
    ...describeReview(review).map((text) => paragraph(text)),
    ...totalsTable(review),
    ...under('Decided, and not yet carried out', outstandingTable(review)),
    ...under('Sign-offs', signed),
  ];
}
