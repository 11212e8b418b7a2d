import { UNOWNED } from '../shared/governance/owners.ts';
import { OWNER_COLUMN } from '../shared/queries/columns.ts';
import { formatCount } from '../shared/rbac/describe.ts';
import { type Count, type ReviewHeader, type ReviewSummary, ROW_STATES } from '../shared/records/review.ts';
import type { SheetOutcome } from '../shared/review/import.ts';
import { isOutstanding, type RowResult } from '../shared/review/result.ts';
import { describeEvidence } from '../shared/review/sheet.ts';
import type { StartedReview } from '../shared/review/start.ts';
import type { ReviewStatus } from '../shared/review/status.ts';
import { describePopulation, describeSignOff, STATE_NAMES } from '../shared/review/summary.ts';
import { type Column, fieldColumns } from '../shared/tables/columns.ts';
import { coverageWarnings } from '../shared/timeline/coverage.ts';
import { coverageLines } from './print-coverage.ts';
import { table, wrapText } from './table.ts';
import type { Lines } from './terminal.ts';

const MOST_ROWS = 20;

export interface WrittenSheet extends Count {
  owner: string | null;
  file: string;
  /** The file there is not the blank sheet, so it may hold someone's work and was not touched. */
  leftAlone: boolean;
}

const SHEET_COLUMNS: Column<WrittenSheet>[] = [
  OWNER_COLUMN,
  ...fieldColumns('rows', 'grants'),
  ['sheet', ({ file }) => file],
  ['note', ({ leftAlone }) => (leftAlone ? 'left alone: it is not the blank sheet' : '')],
];

const OWNER_COLUMNS: Column<ReviewSummary['owners'][number]>[] = [
  OWNER_COLUMN,
  ['rows', ({ totals }) => totals.all.rows],
  ['undecided', ({ totals }) => totals.undecided.rows],
  ['outstanding', ({ totals }) => totals['to-remove'].rows + totals['to-except'].rows],
];

function populationLines(review: ReviewHeader, rows: number): Lines {
  const warnings = coverageWarnings(review.coverage, review.timeZone);
  return [describePopulation(review, rows), ...warnings.map((each) => `Warning, at the freeze: ${each}`)].map((line) =>
    wrapText(line),
  );
}

export function startedLines({ review, entry, isNew }: StartedReview, sheets: WrittenSheet[]): Lines {
  const began = isNew ? 'Started' : `Already started, in entry ${entry.seq}:`;
  const next = 'Have Decision and Reviewer filled in, then run `rbac-ledger review import FILE...`.';
  return [
    wrapText(`${began} the review of ${review.period}, due ${review.due}.`),
    populationLines(review, review.rows.length),
    sheets.length > 0 && ['', table(SHEET_COLUMNS, sheets), '', wrapText(next)],
  ];
}

export function importedLines(outcome: SheetOutcome): Lines {
  const { sheet, period, recorded, replaced, unchanged, superseded, blank, refused } = outcome;
  const counts = `${recorded} recorded, ${replaced} replaced, ${unchanged} already on record, ${blank} blank, ${refused.length} refused`;
  const repeat =
    `This file was imported before, and later sheets have replaced ${formatCount(superseded, 'decision')} of it. ` +
    'To go back to one, add a comment to its row and import the file again.';
  return period !== null && [wrapText(`${sheet} (${period}): ${counts}.`), superseded > 0 && wrapText(repeat)];
}

function totalsTable({ people, serviceAccounts, totals }: ReviewSummary): Lines {
  const describeCount = ({ rows, grants }: Count): string => (rows === 0 ? '0' : `${rows} (${grants})`);
  const columns: Column<keyof typeof totals>[] = [
    ['rows (grants)', (state) => (state === 'all' ? 'Total' : STATE_NAMES[state])],
    ['people', (state) => describeCount(people[state])],
    ['service accounts', (state) => describeCount(serviceAccounts[state])],
    ['all', (state) => describeCount(totals[state])],
  ];
  return table(columns, [...ROW_STATES, 'all']);
}

function rowLines(row: RowResult): Lines {
  const { subject, role, owner, state, decision, replaced } = row;
  const heading = wrapText(`${STATE_NAMES[state]}: ${subject} as ${role} (${owner ?? UNOWNED})`);
  if (!decision) return heading;
  const earlier = replaced.map((each) => `${each.decision} by ${each.reviewer}`).join(', then ');
  const decided = `Decided by ${decision.reviewer}${earlier && ` (earlier: ${earlier})`}.`;
  return [heading, wrapText([decided, ...describeEvidence(row)].join(' '), 2)];
}

/** Unless all are asked for, it lists the rows whose state is not simply what was decided. */
export function statusLines({ summary, rows, view }: ReviewStatus, all = false): Lines {
  const isQualified = ({ state, decision, proofs }: RowResult): boolean =>
    (state === 'removed' && proofs.some((proof) => proof.beforeDecision)) ||
    (state === 'kept' && decision?.decision === 'except');
  const notable = [...rows.filter(isOutstanding), ...rows.filter(isQualified)];
  const listed = all ? rows : notable.slice(0, MOST_ROWS);
  const more = !all && notable.length > MOST_ROWS && `And ${notable.length - MOST_ROWS} more. See --rows.`;
  return [
    wrapText(`Review of ${summary.period}, due ${summary.due}.`),
    populationLines(summary, rows.length),
    ['', totalsTable(summary), '', table(OWNER_COLUMNS, summary.owners), ''],
    listed.length > 0 && [listed.map(rowLines), more, ''],
    `Result: ${summary.result}`,
    wrapText(describeSignOff(summary)),
    coverageLines(view),
  ];
}
