import { type Blocks, list, paragraph, under } from '../documents/blocks.ts';
import { type EmailContent, renderEmail } from '../documents/email.tsx';
import { clipped, severityCell, type TableColumn, table } from '../documents/table.ts';
import { capitalised, formatCount } from '../rbac/describe.ts';
import type { Provenance, Report, ReportAction } from '../records/report.ts';
import type { ChangeRow } from '../records/report-access.ts';
import type { CaseRow, OwnerSummary } from '../records/report-cases.ts';
import type { ReviewSummary } from '../records/review.ts';
import { describeSignOff } from '../review/summary.ts';
import { describeRisks } from './model/cases.ts';
import { isCoveredAtEnd } from './model/coverage-warnings.ts';
import { EXPIRY_COLUMNS, expiringException, expiringGrant, holderCell, noneIn } from './sections/cells.ts';
import { describeChangeRow } from './sections/changes.ts';
import {
  deadlineCell,
  describeActivity,
  describeSpan,
  expiringItems,
  reportTitle,
  trendChart,
  verdictBlocks,
} from './sections/summary.ts';

type Head = Provenance['head'];

const MOST_ROWS = 10;
/** The PDF lists five actions. Three keep the mail within a phone's screen. */
const MOST_ACTIONS = 3;

export function headBlocks({ seq, hash }: Head): Blocks {
  return [
    paragraph(`Keep this mail: it proves the evidence up to entry ${seq}.`, 'muted'),
    { kind: 'code', text: `rbac-ledger verify --head ${hash}` },
  ];
}

/** `note` is shown in place of the due date. */
export function caseList(rows: CaseRow[], rest: string, note?: string): Blocks {
  const holder = (row: CaseRow): string => Object.values(holderCell(row)).join(', ');
  const due = (row: CaseRow): string => (row.status === 'fix-now' ? 'now' : `by ${row.due}`);
  const columns: TableColumn<CaseRow>[] = [
    ['Who, what and where', (row) => ({ text: holder(row), note: `${describeRisks(row.checks)} (${row.place})` }), 75],
    ['Due', (row) => ({ ...severityCell(row.severity), note: note ?? due(row) }), 25],
  ];
  return table(rows, columns, { cap: [MOST_ROWS, rest] });
}

function recheckChanges({ changes, timeZone }: Report): Blocks {
  const risk = (row: ChangeRow): string | undefined =>
    row.risk ? `${row.risk} risk` : row.unjudged && 'risk not known';
  const detail = (row: ChangeRow): string => `${row.role} (${row.place}) ${describeChangeRow(row, timeZone)}`.trim();
  const columns: TableColumn<ChangeRow>[] = [
    ['Change', (row) => ({ text: capitalised(row.change), note: risk(row) }), 24],
    ['Who and where', (row) => ({ text: row.subject, note: detail(row) }), 76],
  ];
  return table(changes.rows, columns, { cap: [MOST_ROWS, "the report's CSV of changes"] });
}

const ACTION_COLUMNS: TableColumn<ReportAction>[] = [
  ['Action', (row) => clipped(row.what, 110), 75],
  ['By, and who', (row) => ({ ...deadlineCell(row), note: clipped(row.owner, 36) }), 25],
];

function describeReviewBriefly(review: ReviewSummary): string {
  const { length } = review.outstanding;
  return `Access review: ${describeSignOff(review)}${length > 0 ? ` Not yet carried out: ${formatCount(length, 'decision')}.` : ''}`;
}

/** Page one, for compliance. */
export function reportEmail(report: Report, head: Head): EmailContent {
  const title = reportTitle(report);
  const { recheck, review, verdict, exceptions } = report;

  const overdue = report.temporary.flatMap((grant) =>
    grant.state === 'overdue' ? expiringGrant(grant, report.timeZone) : [],
  );
  const expiring = [...exceptions.expired.map(expiringException), ...overdue, ...expiringItems(report)];
  const shortened = expiring.map((item) => ({ ...item, what: clipped(item.what, 110), note: '' }));
  const none = noneIn(report, 'None');
  return renderEmail(`${title}: ${recheck ? `${recheck.reason}: ` : ''}${verdict.brief}`, title, [
    paragraph(describeSpan(report), 'muted'),
    verdictBlocks(report),
    trendChart(report),
    paragraph(`${describeActivity(report)}${review ? ` ${describeReviewBriefly(review)}` : ''}`, 'muted'),
    recheck && under('What changed', recheckChanges(report)),
    under('What to do first', table(report.actions.slice(0, MOST_ACTIONS), ACTION_COLUMNS)),
    under(`Expired, or expiring by ${exceptions.horizon}`, table(shortened, EXPIRY_COLUMNS, { none })),
    headBlocks(head),
  ]);
}

/** One owner's share of a report. `sheet` is the name of the CSV that goes with it. */
export function ownerEmail(report: Report, share: OwnerSummary, sheet: string): EmailContent {
  const { owner, cases, exceptions } = share;
  const title = `${reportTitle(report)}, for ${owner}`;
  const { fixNow, fixBy, notes } = cases;
  const counts = `${formatCount(fixNow.length, 'case')} to fix now, ${fixBy.length} by a due date`;
  const expiring = share.lapsing > 0 ? `, ${formatCount(share.lapsing, 'exception')} expired or expiring` : '';
  const complete = isCoveredAtEnd(report);
  const caveat = complete ? '' : ' Coverage was incomplete, so there may be more.';

  const listed = new Set(
    [...fixNow.slice(0, MOST_ROWS), ...fixBy.slice(0, MOST_ROWS)].flatMap(({ checks }) => checks.slice(0, 2)),
  );
  const fixes = report.checks.flatMap(({ id, title: risk, fix }) => (listed.has(id) ? `${risk}: ${fix}` : []));
  const valid = exceptions.filter(({ state }) => state !== 'invalid').map(expiringException);
  const invalid = exceptions.flatMap(({ id, problems }) =>
    problems.length > 0 ? `${id}: ${problems.join('; ')}` : [],
  );
  const grants = report.temporary.flatMap((grant) =>
    grant.owner === owner ? expiringGrant(grant, report.timeZone) : [],
  );
  const summary = `You have ${counts}, and ${notes.length} of low severity.${caveat}`;
  return renderEmail(`${title}: ${counts}${expiring}${complete ? '' : ', coverage incomplete'}`, title, [
    paragraph(describeSpan(report), 'muted'),
    { kind: 'verdict', text: summary, tone: fixNow.length > 0 ? 'critical' : 'muted' },
    under('Fix now', caseList(fixNow, sheet)),
    under('Fix by a date', caseList(fixBy, sheet)),
    under('Your exceptions and temporary grants', table([...valid, ...grants], EXPIRY_COLUMNS)),
    under('Your invalid exceptions, which cover nothing', list(invalid)),
    under('How to fix them', list(fixes)),
  ]);
}
