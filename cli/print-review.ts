import { UNOWNED } from '../shared/governance/owners.ts';
import { formatCount } from '../shared/rbac/describe.ts';
import { type Count, type ReviewHeader, type ReviewSummary, ROW_STATES } from '../shared/records/review.ts';
import type { SheetOutcome } from '../shared/review/import.ts';
import { isOutstanding, type RowResult } from '../shared/review/result.ts';
import { describeEvidence } from '../shared/review/sheet.ts';
import type { StartedReview } from '../shared/review/start.ts';
import type { ReviewStatus } from '../shared/review/status.ts';
import { describePopulation, describeSignOff, reviewWarnings, STATE_NAMES } from '../shared/review/summary.ts';
import { printCoverage } from './print-coverage.ts';
import type { WrittenSheet } from './review-sheets.ts';
import { indented, table } from './table.ts';
import type { Terminal } from './terminal.ts';

const MOST_ROWS = 20;

export function printProse(terminal: Terminal, ...paragraphs: string[]): void {
  terminal.print(paragraphs.flatMap((text) => indented(text, 0, terminal.columns)));
}

function printPopulation(terminal: Terminal, review: ReviewHeader, rows: number): void {
  const warnings = reviewWarnings(review).map((doubt) => `Warning, at the freeze: ${doubt}`);
  printProse(terminal, describePopulation(review, rows), ...warnings);
}

export function printStarted(
  terminal: Terminal,
  { review, entry, isNew }: StartedReview,
  sheets: WrittenSheet[],
): void {
  const began = isNew ? 'Started' : `Already started, in entry ${entry.seq}:`;
  printProse(terminal, `${began} the review of ${review.period}, due ${review.due}.`);
  printPopulation(terminal, review, review.rows.length);
  if (sheets.length === 0) return;
  const rows = sheets.map(({ owner, rows, grants, file, leftAlone }) => [
    owner ?? UNOWNED,
    rows,
    grants,
    file,
    leftAlone ? 'left alone: it is not the blank sheet' : '',
  ]);
  terminal.print('', table(['OWNER', 'ROWS', 'GRANTS', 'SHEET', 'NOTE'], rows, terminal.columns), '');
  printProse(terminal, 'Have Decision and Reviewer filled in, then run `rbac-ledger review import FILE...`.');
}

export function printImported(terminal: Terminal, outcomes: SheetOutcome[]): void {
  for (const { sheet, period, recorded, replaced, unchanged, superseded, blank, refused } of outcomes) {
    if (period === null) continue;
    printProse(
      terminal,
      `${sheet} (${period}): ${recorded} recorded, ${replaced} replaced, ${unchanged} already on record, ` +
        `${blank} blank, ${refused.length} refused.`,
    );
    if (superseded === 0) continue;
    printProse(
      terminal,
      `This file was imported before, and later sheets have replaced ${formatCount(superseded, 'decision')} of it. ` +
        'To go back to one, add a comment to its row and import the file again.',
    );
  }
}

function both({ rows, grants }: Count): string {
  return rows === 0 ? '0' : `${rows} (${grants})`;
}

function totalsTable({ people, serviceAccounts, totals }: ReviewSummary, columns?: number): string[] {
  const rows = [...ROW_STATES, 'all' as const].map((state) => [
    state === 'all' ? 'Total' : STATE_NAMES[state],
    ...[people, serviceAccounts, totals].map((each) => both(each[state])),
  ]);
  return table(['ROWS (GRANTS)', 'PEOPLE', 'SERVICE ACCOUNTS', 'ALL'], rows, columns);
}

function ownersTable({ owners }: ReviewSummary, columns?: number): string[] {
  const rows = owners.map(({ owner, totals }) => [
    owner ?? UNOWNED,
    totals.all.rows,
    totals.undecided.rows,
    totals['to-remove'].rows + totals['to-except'].rows,
  ]);
  return table(['OWNER', 'ROWS', 'UNDECIDED', 'OUTSTANDING'], rows, columns);
}

function rowLines(row: RowResult, columns?: number): string[] {
  const { subject, role, owner, state, decision, replaced } = row;
  const earlier = replaced.map((each) => `${each.decision} by ${each.reviewer}`).join(', then ');
  const decided = decision ? [`Decided by ${decision.reviewer}${earlier && ` (earlier: ${earlier})`}.`] : [];
  return [
    ...indented(`${STATE_NAMES[state]}: ${subject} as ${role} (${owner ?? UNOWNED})`, 0, columns),
    ...(decision ? indented([...decided, ...describeEvidence(row)].join(' '), 2, columns) : []),
  ];
}

/** Unless all are asked for, it lists the rows whose state is not simply what was decided. */
export function printStatus(terminal: Terminal, { summary, rows, view }: ReviewStatus, all = false): void {
  const { columns } = terminal;
  printProse(terminal, `Review of ${summary.period}, due ${summary.due}.`);
  printPopulation(terminal, summary, rows.length);
  terminal.print('', totalsTable(summary, columns), '', ownersTable(summary, columns));

  const isQualified = ({ state, decision, proofs }: RowResult): boolean =>
    (state === 'removed' && proofs.some((proof) => proof.beforeDecision)) ||
    (state === 'kept' && decision?.decision === 'except');
  const notable = [...rows.filter(isOutstanding), ...rows.filter(isQualified)];
  const listed = (all ? rows : notable.slice(0, MOST_ROWS)).flatMap((row) => rowLines(row, columns));
  if (!all && notable.length > MOST_ROWS) listed.push(`And ${notable.length - MOST_ROWS} more. See --rows.`);
  terminal.print('', listed.length > 0 ? [...listed, ''] : [], `Result: ${summary.result}`);
  printProse(terminal, describeSignOff(summary));
  printCoverage(terminal, view);
}
