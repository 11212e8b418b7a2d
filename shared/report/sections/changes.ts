import {
  type Block,
  type BlockColumn,
  capitalised,
  NOT_MEASURED,
  paragraph,
  section,
  severityCell,
  tableBlocks,
  under,
} from '../../documents/blocks.ts';
import { toDay } from '../../input/dates.ts';
import { describeTransient } from '../../queries/describe-changes.ts';
import { formatCount, formatList } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import type { ChangeKind, ChangeRow } from '../../records/report-access.ts';
import { COUNTED } from '../model/changes.ts';
import { csvName, holderCell } from './cells.ts';
import { describeGrantCounts } from './summary.ts';

const KINDS: [ChangeKind, string][] = [
  ['added', 'Added'],
  ['changed', 'Changed: the role now allows more or less'],
  ['transient', 'Transient: came and went in between'],
  ['removed', 'Removed'],
];

function byCluster(report: Report): Block[] {
  const day = (instant: string): string => toDay(instant, report.timeZone);
  const compared = (from: string | null, to: string): string =>
    from ? `${day(from)} and ${day(to)}` : `baseline of ${day(to)}`;
  return tableBlocks(report.changes.clusters, {
    columns: [
      ['Cluster', 27],
      ['Snapshots compared', 28],
      ...COUNTED.map((kind): BlockColumn => [capitalised(kind), 11, 'numeric']),
    ],
    row: ({ cluster, status, from, to, counts, retired }) => [
      { text: cluster, note: retired ? 'retired' : status === 'unreadable' ? 'unreadable at the end' : undefined },
      to ? compared(from, to) : { text: 'none taken', tone: 'critical' },
      ...COUNTED.map((kind) => counts?.[kind] ?? NOT_MEASURED),
    ],
    cap: [15, csvName(report, 'coverage')],
  });
}

export function describeChangeRow({ detail, seen, grants, byOtherRole }: ChangeRow, zone: string): string {
  const day = (instant: string): string => toDay(instant, zone);
  const when = seen && describeTransient({ firstSeen: seen.first, goneBy: seen.goneBy }, day);
  const remarks = [detail, when, byOtherRole && 'the risk is that its holder has full control anyway'];
  return remarks.filter(Boolean).join('; ') || (grants > 1 ? formatCount(grants, 'grant') : '');
}

function changeTable(report: Report, kind: ChangeKind): Block[] {
  const rows = report.changes.rows.filter(({ change }) => change === kind);
  return tableBlocks(rows, {
    columns: [
      ['Risk', 38],
      ['Who, and in which role', 175],
      ['Where', 125],
      ['Detail', 153],
    ],
    row: (row) => [
      row.risk ? severityCell(row.risk) : { text: row.unjudged ? 'Not known' : 'None', tone: 'muted' },
      holderCell(row),
      row.place,
      describeChangeRow(row, report.timeZone),
    ],
    cap: [report.recheck ? 100 : 25, csvName(report, 'changes')],
  });
}

function memberTable(report: Report): Block[] {
  return tableBlocks(report.changes.members, {
    columns: [
      ['Change', 24],
      ['Who', 30],
      ['Group', 26],
      ['Cluster', 20],
    ],
    row: ({ change, subject, group, cluster, seenAt }) => [
      { text: capitalised(change), note: seenAt && `in between, ${toDay(seenAt, report.timeZone)}` },
      subject,
      group,
      cluster,
    ],
    cap: [report.recheck ? 100 : 25, csvName(report, 'member-changes')],
  });
}

export function changesSection(report: Report): Block[] {
  const retired = report.retired.map(({ cluster }) => cluster);
  const risk = report.changes.rows.length > 0 ? ' Risk is the worst finding that rests on a grant.' : '';
  const note =
    retired.length > 0
      ? ` Retired, with their changes counted up to their last snapshots: ${formatList(retired)}.`
      : '';
  return [
    section('What changed'),
    paragraph(`${describeGrantCounts(report)}${risk}${note}`),
    ...byCluster(report),
    ...KINDS.flatMap(([kind, title]) => under(title, changeTable(report, kind))),
    ...under('Joined or left a group that holds a grant', memberTable(report)),
  ];
}
