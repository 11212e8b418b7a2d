import type { CheckInfo } from '../../checks/check.ts';
import { type Blocks, paragraph, section, under } from '../../documents/blocks.ts';
import { numeric, severityCell, type TableColumn, table } from '../../documents/table.ts';
import { toDay } from '../../input/dates.ts';
import { figure, formatCount, joinPresent, joinSentences } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import type { CaseRow, OwnerSummary, ResolvedRow } from '../../records/report-cases.ts';
import { describeRisks, unapprovedCases } from '../model/cases.ts';
import { CASE_TABLE_COLUMNS, csvName, holderColumn, noneIn, openCaseTable, PLACE_COLUMN } from './cells.ts';

export function fixNowSection(report: Report): Blocks {
  return section(
    'What to fix now',
    'A case is to be fixed now when it is critical, past its due date, or its exception has expired. The worst come first. ' +
      '"What each risk means" says how to fix each.',
    openCaseTable(report, report.cases.fixNow, 60, noneIn(report, 'No case needs fixing now')),
  );
}

function lowCases(report: Report): Blocks {
  const { notes } = report.cases;
  const file = csvName(report, 'cases');
  if (report.type === 'quarter') {
    const firstSeen: TableColumn<CaseRow> = ['First seen', (row) => toDay(row.firstSeen, report.timeZone), 52];
    const cases = table(notes, [...CASE_TABLE_COLUMNS, firstSeen], { cap: [15, file] });
    return under('Low severity, with no due date', cases);
  }
  const count = formatCount(notes.length, 'low-severity case has', 'low-severity cases have');
  return notes.length > 0 && paragraph(`${count} no due date: see ${file}.`, 'muted');
}

export function fixBySection(report: Report): Blocks {
  return section(
    'What to fix by when',
    'High and medium cases fall due a set number of days after they were first seen. The soonest come first.',
    openCaseTable(report, report.cases.fixBy, 40, noneIn(report, 'No case is waiting for its due date')),
    lowCases(report),
  );
}

function describeResolution({ cases: { speed, resolved, closedOtherwise } }: Report): string {
  const partly = resolved.length - (speed?.cases ?? 0);
  const { superseded, policy, retired } = closedOtherwise;
  const otherwise = [
    superseded > 0 && `${superseded} replaced by a worse finding`,
    policy > 0 && `${policy} by a change of policy`,
    retired > 0 && `${retired} with a retired cluster`,
  ].filter(Boolean);
  const were = (count: number): string => formatCount(count, 'case was', 'cases were');
  return joinSentences([
    speed
      ? `${were(speed.cases)} resolved, in a median of ${formatCount(speed.medianDays, 'day')} and at most ${speed.longestDays}.`
      : 'No case was wholly resolved.',
    partly > 0 && `${were(partly)} resolved in part.`,
    'A finding counts as resolved only when a later snapshot shows it gone.',
    otherwise.length > 0 && `Closed without a fix, and not counted here: ${otherwise.join(', ')}.`,
  ]);
}

const RESOLVED_COLUMNS: TableColumn<ResolvedRow>[] = [
  ['Severity', (row) => severityCell(row.severity), 38],
  holderColumn(150),
  ['Risk', (row) => describeRisks(row.checks), 115],
  PLACE_COLUMN,
  ['Gone by', (row) => ({ text: row.resolved, note: row.partly ? 'in part' : undefined }), 52],
  ['Days', (row) => row.days, numeric(24)],
];

export function resolvedSection(report: Report): Blocks {
  const resolved = table(report.cases.resolved, RESOLVED_COLUMNS, { cap: [25, csvName(report, 'cases')] });
  const columns: TableColumn<CaseRow & { unapprovedOn?: string }>[] = [
    ...CASE_TABLE_COLUMNS,
    ['From', (row) => row.unapprovedOn ?? '', 52],
  ];
  const unapproved = table(unapprovedCases(report), columns, { cap: [25, csvName(report, 'findings')] });
  const title = 'Critical, with no approval for a time';
  return section('What was resolved', describeResolution(report), resolved, under(title, unapproved));
}

const OWNER_COLUMNS: TableColumn<OwnerSummary>[] = [
  ['Owner', (row) => row.owner, 36],
  ['Fix now', (row) => row.cases.fixNow.length, numeric(11)],
  ['Fix by', (row) => row.cases.fixBy.length, numeric(11)],
  ['Low', (row) => row.cases.notes.length, numeric(11)],
  ['Excepted', (row) => row.cases.excepted.length, numeric(11)],
  ['Resolved', (row) => row.cases.speed?.cases ?? 0, numeric(11)],
  ['Lapsing', (row) => row.lapsing, numeric(11)],
];

export function ownersSection(report: Report): Blocks {
  const none = noneIn(report, 'Nobody has a case or an exception');
  return section(
    'Who owns what',
    'Cases by owner. One that spans several owners counts for each, and "unowned" is what no team claims. ' +
      '"Lapsing" counts exceptions that have expired or are about to.',
    table(report.owners, OWNER_COLUMNS, { none, cap: [40, csvName(report, 'owners')] }),
  );
}

export function checksSection({ checks }: Report): Blocks {
  if (checks.length === 0) return [];
  const labels = ({ id, severity, cis }: CheckInfo): string => joinPresent([id, severity, cis && `CIS ${cis}`], ', ');
  const excepted = (count: number): string => (count > 0 ? `${figure(count)} excepted` : '');
  return section(
    'What each risk means',
    'Each check with an open or excepted case. A risk that is confined to one namespace is usually a step less severe.',
    table(checks, [
      ['Risk', (row) => ({ text: row.title, bold: true, note: labels(row) }), 122],
      ['What can go wrong', (row) => row.consequence, 155],
      ['How to fix it', (row) => row.fix, 155],
      ['Cases', (row) => ({ text: `${figure(row.open)} open`, note: excepted(row.excepted) }), numeric(58)],
    ]),
  );
}
