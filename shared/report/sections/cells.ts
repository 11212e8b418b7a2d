import { DateTime } from 'luxon';
import {
  type Block,
  type BlockColumn,
  type RichCell,
  severityCell,
  type TableCell,
  tableBlocks,
} from '../../documents/blocks.ts';
import { UNOWNED } from '../../governance/owners.ts';
import type { Exception } from '../../governance/register.ts';
import type { ExceptionStatus } from '../../governance/triage.ts';
import { toDay } from '../../input/dates.ts';
import { describeScope, formatCount, formatList } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import type { CaseRow, TemporaryGrant } from '../../records/report-cases.ts';
import { canVouch } from '../../timeline/coverage.ts';
import { describeRisks, guardrailName } from '../model/cases.ts';
import { isCoveredAtEnd } from '../model/coverage-warnings.ts';
import { fileStem } from '../model/report.ts';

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

/** An empty list is good news only as far as the coverage goes. */
export function noneIn(report: Report, what: string): string {
  if (report.trend.points.length === 0) return 'Not known: no cluster has a snapshot.';
  return isCoveredAtEnd(report) ? `${what}.` : `${what}, as far as could be checked.`;
}

/** So that no cap hides one. */
export function doubtfulFirst({ coverage }: Report): Report['coverage'] {
  return coverage.toSorted((a, b) => Number(canVouch(a)) - Number(canVouch(b)));
}

export function holderCell(row: { subject: string; role: string; checks?: string[] }): RichCell {
  const guardrail = guardrailName(row);
  return guardrail ? { text: guardrail, note: 'a guardrail' } : { text: row.subject, note: row.role };
}

export function placeCell({ place, owners }: CaseRow): RichCell {
  return { text: place, note: `Owner: ${formatList(owners, 3)}` };
}

function describeDaysLeft(days: number | null): string {
  if (days === null) return '';
  if (days === 0) return 'last day';
  return days < 0 ? `${formatCount(-days, 'day')} ago` : `${formatCount(days, 'day')} left`;
}

export function expiryCell(day: string, daysLeft: number | null): RichCell {
  const tone = daysLeft === null || daysLeft > 7 ? undefined : daysLeft < 0 ? 'critical' : 'high';
  return { text: day, note: describeDaysLeft(daysLeft), tone, bold: tone !== undefined };
}

function dueCell({ status, due, exception }: CaseRow, today: string): RichCell {
  if (status === 'excepted') return { text: exception ?? '' };
  if (status !== 'fix-now') return { text: due ?? '' };
  return { text: 'Now', bold: true, note: due && due < today ? `was due ${due}` : undefined };
}

interface CaseListing {
  most: number;
  /** The last column. */
  ending: 'Due' | 'First seen' | 'Exception';
  none?: string;
}

export function caseTable(report: Report, rows: CaseRow[], { most, ending, none }: CaseListing): Block[] {
  const columns: BlockColumn[] = [
    ['Severity', 38],
    ['Who, and in which role', 150],
    ['Risk', 145],
    ['Where', 100],
    [ending, 52],
  ];
  const row = (each: CaseRow): TableCell[] => [
    { ...severityCell(each.severity), note: each.isNew ? 'new' : undefined },
    holderCell(each),
    { text: describeRisks(each.checks, 3), note: each.detail ?? undefined },
    placeCell(each),
    ending === 'First seen' ? toDay(each.firstSeen, report.timeZone) : dueCell(each, reportDay(report)),
  ];
  return tableBlocks(rows, { columns, row, none, cap: [most, csvName(report, 'cases')] });
}

export function describeCover({ checks, clusters, namespaces }: Exception): string {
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
  return { what: `${id}: ${subject}`, note: describeCover(entry), owner, day: expires, daysLeft };
}

export function expiringGrant(grant: TemporaryGrant, zone: string): ExpiringItem {
  const { subject, role, cluster, namespace, binding, owner, expires, daysLeft } = grant;
  return {
    what: `Temporary: ${subject}`,
    note: `${role} by ${binding} (${cluster}: ${describeScope(namespace)})`,
    owner: owner ?? UNOWNED,
    day: expires ? toDay(expires, zone) : 'not set',
    daysLeft,
  };
}

export function expiryTable(lapses: ExpiringItem[], none?: string): Block[] {
  return tableBlocks(lapses, {
    columns: [
      ['What, and whose', 75],
      ['Expires', 25],
    ],
    row: ({ what, note, owner, day, daysLeft }) => [
      { text: what, note: [`Owner: ${owner}`, note].filter(Boolean).join('. ') },
      expiryCell(day, daysLeft),
    ],
    none,
  });
}
