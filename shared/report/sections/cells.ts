import { DateTime } from 'luxon';
import type { Blocks, RichCell } from '../../documents/blocks.ts';
import { severityCell, type TableCell, type TableColumn, table } from '../../documents/table.ts';
import { UNOWNED } from '../../governance/owners.ts';
import type { Exception } from '../../governance/register.ts';
import type { ExceptionStatus } from '../../governance/triage.ts';
import { toDay } from '../../input/dates.ts';
import { describeScope, formatCount, formatList, joinPresent } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import type { CaseRow, TemporaryGrant } from '../../records/report-cases.ts';
import { canVouch } from '../../timeline/coverage.ts';
import { describeRisks, guardrailName } from '../model/cases.ts';
import { isCoveredAtEnd } from '../model/coverage-warnings.ts';
import { fileStem } from '../store.ts';

export function formatDay(day: string, format: string): string {
  return DateTime.fromISO(day, { locale: 'en-US', zone: 'utc' }).toFormat(format);
}

/** The report's own day, from which days left and due dates are counted. */
export function reportDay({ asOf, timeZone }: Report): string {
  return toDay(asOf, timeZone);
}

export function csvName(report: Report, sheet: string): string {
  return `${fileStem(report)}-${sheet}.csv`;
}

/** What to say in place of an empty list, which proves nothing about a cluster that was not read. */
export function noneIn(report: Report, what: string): string {
  if (report.trend.points.length === 0) return 'Not known: no cluster has a snapshot.';
  return isCoveredAtEnd(report) ? `${what}.` : `${what}, as far as could be checked.`;
}

/** Puts first the clusters that cannot be vouched for, so that no row cap hides one. */
export function uncoveredFirst({ coverage }: Report): Report['coverage'] {
  return coverage.toSorted((a, b) => Number(canVouch(a)) - Number(canVouch(b)));
}

type RoleHolder = { subject: string; role: string; checks?: string[] };

export function holderCell(row: RoleHolder): RichCell {
  const guardrail = guardrailName(row);
  return guardrail ? { text: guardrail, note: 'a guardrail' } : { text: row.subject, note: row.role };
}

export function holderColumn(share: number): TableColumn<RoleHolder> {
  return ['Who, and in which role', holderCell, share];
}

export const PLACE_COLUMN: TableColumn<CaseRow> = [
  'Where',
  ({ place, owners }) => ({ text: place, note: `Owner: ${formatList(owners, 3)}` }),
  100,
];

export function describeLocation({ cluster, namespace }: { cluster: string; namespace: string | null }): string {
  return `${cluster}: ${describeScope(namespace)}`;
}

export function expiryCell(day: string, daysLeft: number | null): RichCell {
  if (daysLeft === null) return { text: day };
  if (daysLeft < 0) return { text: day, note: `${formatCount(-daysLeft, 'day')} ago`, tone: 'critical', bold: true };
  const note = daysLeft === 0 ? 'last day' : `${formatCount(daysLeft, 'day')} left`;
  return daysLeft > 7 ? { text: day, note } : { text: day, note, tone: 'high', bold: true };
}

/** What every table of cases begins with. */
export const CASE_TABLE_COLUMNS: TableColumn<CaseRow>[] = [
  ['Severity', (row) => ({ ...severityCell(row.severity), note: row.isNew ? 'new' : undefined }), 38],
  holderColumn(150),
  ['Risk', (row) => ({ text: describeRisks(row.checks, 3), note: row.detail ?? undefined }), 145],
  PLACE_COLUMN,
];

export function openCaseTable(report: Report, rows: CaseRow[], most: number, none?: string): Blocks {
  const dueCell = ({ status, due }: CaseRow): TableCell => {
    if (status !== 'fix-now') return due ?? '';
    return { text: 'Now', bold: true, note: due && due < reportDay(report) ? `was due ${due}` : undefined };
  };
  return table(rows, [...CASE_TABLE_COLUMNS, ['Due', dueCell, 52]], { none, cap: [most, csvName(report, 'cases')] });
}

export function describeExceptionScope({ checks, clusters, namespaces }: Exception): string {
  const where = clusters.map((cluster) => (cluster === '*' ? 'all clusters' : cluster));
  return `${describeRisks(checks, 3)} (${formatList(where, 3)}: ${formatList(namespaces, 3) || 'cluster-wide'})`;
}

/** An exception or a temporary grant, as a short list shows it. */
export interface ExpiringItem {
  what: string;
  note: string;
  owner: string;
  day: string;
  daysLeft: number | null;
}

export function expiringException(entry: ExceptionStatus): ExpiringItem {
  const { id, subject, owner, expires, daysLeft } = entry;
  return { what: `${id}: ${subject}`, note: describeExceptionScope(entry), owner, day: expires, daysLeft };
}

export function expiringGrant(grant: TemporaryGrant, zone: string): ExpiringItem {
  const { subject, role, binding, owner, expires, daysLeft } = grant;
  return {
    what: `Temporary: ${subject}`,
    note: `${role} by ${binding} (${describeLocation(grant)})`,
    owner: owner ?? UNOWNED,
    day: expires ? toDay(expires, zone) : 'not set',
    daysLeft,
  };
}

export const EXPIRY_COLUMNS: TableColumn<ExpiringItem>[] = [
  [
    'What, and whose',
    ({ what, owner, note }) => ({ text: what, note: joinPresent([`Owner: ${owner}`, note], '. ') }),
    75,
  ],
  ['Expires', ({ day, daysLeft }) => expiryCell(day, daysLeft), 25],
];
