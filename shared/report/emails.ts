import {
  type Block,
  capitalised,
  clipped,
  heading,
  list,
  paragraph,
  severityCell,
  tableBlocks,
  under,
} from '../documents/blocks.ts';
import { type EmailContent, renderEmail } from '../documents/email.tsx';
import { formatCount } from '../rbac/describe.ts';
import type { Provenance, Report } from '../records/report.ts';
import type { CaseRow, OwnerSummary } from '../records/report-cases.ts';
import type { ReviewSummary } from '../records/review.ts';
import { describeSignOff } from '../review/summary.ts';
import { describeRisks } from './model/cases.ts';
import { isCoveredAtEnd } from './model/coverage-warnings.ts';
import {
  type ExpiringItem,
  expiringException,
  expiringGrant,
  expiryTable,
  holderCell,
  noneIn,
} from './sections/cells.ts';
import { describeChangeRow } from './sections/changes.ts';
import {
  byCell,
  describeActivity,
  describeSpan,
  expiringItems,
  reportTitle,
  trendChart,
  verdictBlocks,
} from './sections/summary.ts';

export type Head = Provenance['head'];

const MOST_ROWS = 10;
/** The PDF has five. This many leave the mail within a phone's screen. */
const MOST_ACTIONS = 3;

export function headBlocks({ seq, hash }: Head): Block[] {
  return [
    paragraph(`Keep this mail: it proves the evidence up to entry ${seq}.`, 'muted'),
    { kind: 'code', text: `rbac-ledger verify --head ${hash}` },
  ];
}

/** `note` stands in for the due date. */
export function caseList(rows: CaseRow[], rest: string, note?: string): Block[] {
  return tableBlocks(rows, {
    columns: [
      ['Who, what and where', 75],
      ['Due', 25],
    ],
    row: (row) => [
      { text: Object.values(holderCell(row)).join(', '), note: `${describeRisks(row.checks)} (${row.place})` },
      { ...severityCell(row.severity), note: note ?? (row.status === 'fix-now' ? 'now' : `by ${row.due}`) },
    ],
    cap: [MOST_ROWS, rest],
  });
}

function recheckChanges({ changes, timeZone }: Report): Block[] {
  return tableBlocks(changes.rows, {
    columns: [
      ['Change', 24],
      ['Who and where', 76],
    ],
    row: (row) => [
      { text: capitalised(row.change), note: row.risk ? `${row.risk} risk` : row.unjudged && 'risk not known' },
      { text: row.subject, note: `${row.role} (${row.place}) ${describeChangeRow(row, timeZone)}`.trim() },
    ],
    cap: [MOST_ROWS, "the report's CSV of changes"],
  });
}

function actionList({ actions }: Report): Block[] {
  return tableBlocks(actions.slice(0, MOST_ACTIONS), {
    columns: [
      ['Action', 75],
      ['By, and who', 25],
    ],
    row: ({ what, owner, by }) => [clipped(what, 110), { ...byCell(by), note: clipped(owner, 36) }],
  });
}

function describeReviewBriefly(review: ReviewSummary): string {
  const { length } = review.outstanding;
  return `Access review: ${describeSignOff(review)}${length > 0 ? ` Not yet carried out: ${formatCount(length, 'decision')}.` : ''}`;
}

/** Page one, for compliance. */
export function reportEmail(report: Report, head: Head): EmailContent {
  const title = reportTitle(report);
  const { recheck, review, verdict, exceptions } = report;
  const briefly = (lapse: ExpiringItem): ExpiringItem => ({ ...lapse, what: clipped(lapse.what, 110), note: '' });
  const overdue = report.temporary.flatMap((grant) =>
    grant.state === 'overdue' ? expiringGrant(grant, report.timeZone) : [],
  );
  const lapses = [...exceptions.expired.map(expiringException), ...overdue, ...expiringItems(report)];
  return renderEmail(`${title}: ${recheck ? `${recheck.reason}: ` : ''}${verdict.brief}`, title, [
    paragraph(describeSpan(report), 'muted'),
    ...verdictBlocks(report),
    ...trendChart(report),
    paragraph(`${describeActivity(report)}${review ? ` ${describeReviewBriefly(review)}` : ''}`, 'muted'),
    ...(recheck ? under('What changed', recheckChanges(report)) : []),
    ...under('What to do first', actionList(report)),
    heading(`Expired, or expiring by ${exceptions.horizon}`),
    ...expiryTable(lapses.map(briefly), noneIn(report, 'None')),
    ...headBlocks(head),
  ]);
}

/** One owner's share of a report. `sheet` is the name of the CSV that goes with it. */
export function ownerEmail(report: Report, share: OwnerSummary, sheet: string): EmailContent {
  const { owner, cases, exceptions } = share;
  const title = reportTitle(report);
  const { fixNow, fixBy, notes } = cases;
  const counts = `${formatCount(fixNow.length, 'case')} to fix now, ${fixBy.length} by a due date`;
  const lapsing = share.lapsing > 0 ? `, ${formatCount(share.lapsing, 'exception')} expired or expiring` : '';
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
  return renderEmail(
    `${title}, for ${owner}: ${counts}${lapsing}${complete ? '' : ', coverage incomplete'}`,
    `${title}, for ${owner}`,
    [
      paragraph(describeSpan(report), 'muted'),
      {
        kind: 'verdict',
        text: `You have ${counts}, and ${notes.length} of low severity.${caveat}`,
        tone: fixNow.length > 0 ? 'critical' : 'muted',
      },
      ...under('Fix now', caseList(fixNow, sheet)),
      ...under('Fix by a date', caseList(fixBy, sheet)),
      ...under('Your exceptions and temporary grants', expiryTable([...valid, ...grants])),
      ...under('Your invalid exceptions, which cover nothing', list(invalid)),
      ...under('How to fix them', list(fixes)),
    ],
  );
}
