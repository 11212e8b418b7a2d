import { type Block, capitalised, paragraph, section, tableBlocks, under } from '../../documents/blocks.ts';
import { UNOWNED } from '../../governance/owners.ts';
import { describeExpiryChange } from '../../queries/temporary-record.ts';
import { describeScope, formatCount } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import type { ExceptionRow } from '../../records/report-cases.ts';
import { describeLapse } from '../../timeline/register.ts';
import {
  caseTable,
  csvName,
  describeCover,
  expiringGrant,
  expiryCell,
  holderCell,
  noneIn,
  reportDay,
} from './cells.ts';

function remarksOn({ renewals, widened, flags, problems, ticket }: ExceptionRow): string {
  const remarks = [
    ticket && `ticket ${ticket}`,
    renewals > 0 && `renewed ${formatCount(renewals, 'time')}`,

    widened > 0 && `${formatCount(widened, 'finding has', 'findings have')} widened since approval`,
    ...flags,
    ...problems,
  ];
  return capitalised(remarks.filter(Boolean).join('; '));
}

function registerTable(rows: ExceptionRow[], more: { none?: string; cap?: [number, string] } = {}): Block[] {
  return tableBlocks(rows, {
    columns: [
      ['Id', 46],
      ['Who, and for what', 150],
      ['Why', 120],
      ['Owner', 110],
      ['Expires', 59],
    ],
    row: (row) => [
      { text: row.id, bold: true },
      { text: row.subject, note: describeCover(row) },
      { text: row.reason, note: remarksOn(row) },
      { text: row.owner, note: `Approved ${row.approved || 'on no date'} by ${row.approvers.join(', ') || 'nobody'}` },
      expiryCell(row.expires, row.state === 'invalid' ? null : row.daysLeft),
    ],
    ...more,
  });
}

function historyTable(report: Report): Block[] {
  return tableBlocks(report.exceptions.events, {
    columns: [
      ['Recorded', 52],
      ['Event', 66],
      ['Exception', 180],
      ['Owner, and approver', 115],
      ['Expires', 72],
    ],
    row: ({ day, event, entry, was, lapse, renewals }) => [
      day,
      { text: capitalised(event), note: event === 'renewed' ? `${formatCount(renewals, 'time')} so far` : undefined },
      { text: `${entry.id}: ${entry.subject}`, note: lapse && capitalised(describeLapse(lapse)) },
      { text: entry.owner, note: entry.approvers.join(', ') },
      { text: entry.expires, note: was && was.expires !== entry.expires ? `was ${was.expires}` : undefined },
    ],
    none:
      report.problems.length > 0
        ? 'No change is known, but a policy file was unreadable.'
        : 'The register did not change.',
    cap: [40, csvName(report, 'exception-history')],
  });
}

function temporaryTable(report: Report): Block[] {
  const lapsing = report.temporary.filter(({ state }) => state === 'overdue' || state === 'expiring');
  const others = report.temporary.filter(({ state }) => state !== 'overdue' && state !== 'expiring');
  return tableBlocks([...lapsing, ...others], {
    columns: [
      ['State', 54],
      ['Who, and in which role', 130],
      ['Where, and by which binding', 135],
      ['Owner, and claimed approver', 107],
      ['Expires', 59],
    ],
    row: (grant) => [
      { text: capitalised(grant.state), tone: grant.state === 'overdue' ? 'critical' : undefined },
      holderCell(grant),
      { text: `${grant.cluster}: ${describeScope(grant.namespace)}`, note: grant.binding },
      { text: grant.owner ?? UNOWNED, note: [grant.approver, ...grant.faults].filter(Boolean).join('; ') },
      expiryCell(expiringGrant(grant, report.timeZone).day, grant.daysLeft),
    ],
    cap: [lapsing.length + 25, csvName(report, 'temporary')],
  });
}

function movedTable(report: Report): Block[] {
  return tableBlocks(report.guardrails.expiries, {
    columns: [
      ['Who, and in which role', 35],
      ['Where', 25],
      ['Its expiry', 40],
    ],
    row: (row) => [
      holderCell(row),
      `${row.cluster}: ${describeScope(row.namespace)}`,
      describeExpiryChange(row, report.timeZone),
    ],
    cap: [20, csvName(report, 'expiry-changes')],
  });
}

/** What is expiring or expired is never cut, however much there is. */
export function exceptionsSection(report: Report): Block[] {
  const { horizon, expiring, expired, active, invalid } = report.exceptions;
  const cap: [number, string] = [40, csvName(report, 'exceptions')];
  return [
    section('What is excepted'),
    paragraph(
      'An exception accepts a named risk until a date, on the word of an approver who is not its owner. ' +
        `Days are counted from ${reportDay(report)}.`,
    ),
    ...under(`Expiring by ${horizon}`, registerTable(expiring, { none: noneIn(report, 'None') })),
    ...under('Expired: what they covered is open again', registerTable(expired)),
    ...under('Invalid: these cover nothing', registerTable(invalid, { cap })),
    ...under(
      `Running past ${horizon}`,
      registerTable(
        active.filter(({ state }) => state !== 'unused'),
        { cap },
      ),
    ),
    ...under(
      'Unused: these match no finding',
      registerTable(
        active.filter(({ state }) => state === 'unused'),
        { cap },
      ),
    ),
    ...under('Added, renewed and withdrawn', historyTable(report)),
    ...under(
      'The cases that exceptions cover',
      caseTable(report, report.cases.excepted, { most: 20, ending: 'Exception' }),
    ),
    ...under('Temporary grants', temporaryTable(report)),
    ...under('Temporary grants whose expiry was moved', movedTable(report)),
  ];
}
