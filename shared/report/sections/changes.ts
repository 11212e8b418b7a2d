import { type Blocks, section, under } from '../../documents/blocks.ts';
import { NOT_MEASURED, numeric, severityCell, type TableCell, type TableColumn, table } from '../../documents/table.ts';
import { toDay } from '../../input/dates.ts';
import { describeTransient } from '../../queries/describe-changes.ts';
import { capitalised, formatCount, formatList, joinPresent, joinSentences } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import type { ChangeKind, ChangeRow, ChangeSummary } from '../../records/report-access.ts';
import { COUNTED } from '../model/changes.ts';
import { csvName, holderColumn } from './cells.ts';
import { describeGrantCounts } from './summary.ts';

const KINDS: [ChangeKind, string][] = [
  ['added', 'Added'],
  ['changed', 'Changed: the role now allows more or less'],
  ['transient', 'Transient: came and went in between'],
  ['removed', 'Removed'],
];

type ClusterRow = ChangeSummary['clusters'][number];

function clusterColumns(zone: string): TableColumn<ClusterRow>[] {
  const nameCell = ({ cluster, status, retired }: ClusterRow): TableCell => {
    if (retired) return { text: cluster, note: 'retired' };
    return status === 'unreadable' ? { text: cluster, note: 'unreadable at the end' } : cluster;
  };
  const snapshotsCell = ({ from, to }: ClusterRow): TableCell => {
    if (!to) return { text: 'none taken', tone: 'critical' };
    return from ? `${toDay(from, zone)} and ${toDay(to, zone)}` : `baseline of ${toDay(to, zone)}`;
  };
  const counts = COUNTED.map(
    (kind): TableColumn<ClusterRow> => [capitalised(kind), (row) => row.counts?.[kind] ?? NOT_MEASURED, numeric(11)],
  );
  return [['Cluster', nameCell, 27], ['Snapshots compared', snapshotsCell, 28], ...counts];
}

export function describeChangeRow({ detail, seen, grants, byOtherRole }: ChangeRow, zone: string): string {
  const day = (instant: string): string => toDay(instant, zone);
  const when = seen && describeTransient({ firstSeen: seen.first, goneBy: seen.goneBy }, day);
  const remarks = [detail, when, byOtherRole && 'the risk is that its holder has full control anyway'];
  return joinPresent(remarks, '; ') || (grants > 1 ? formatCount(grants, 'grant') : '');
}

function riskCell({ risk, unjudged }: ChangeRow): TableCell {
  return risk ? severityCell(risk) : { text: unjudged ? 'Not known' : 'None', tone: 'muted' };
}

function changeColumns(zone: string): TableColumn<ChangeRow>[] {
  return [
    ['Risk', riskCell, 38],
    holderColumn(175),
    ['Where', (row) => row.place, 125],
    ['Detail', (row) => describeChangeRow(row, zone), 153],
  ];
}

function memberColumns(zone: string): TableColumn<ChangeSummary['members'][number]>[] {
  const when = (seenAt?: string): string | undefined => seenAt && `in between, ${toDay(seenAt, zone)}`;
  return [
    ['Change', (row) => ({ text: capitalised(row.change), note: when(row.seenAt) }), 24],
    ['Who', (row) => row.subject, 30],
    ['Group', (row) => row.group, 26],
    ['Cluster', (row) => row.cluster, 20],
  ];
}

export function changesSection(report: Report): Blocks {
  const { changes, timeZone } = report;
  const retired = report.retired.map(({ cluster }) => cluster);
  const most = report.recheck ? 100 : 25;
  return section(
    'What changed',
    joinSentences([
      describeGrantCounts(report),
      changes.rows.length > 0 && 'Risk is the worst finding that rests on a grant.',
      retired.length > 0 && `Retired, with their changes counted up to their last snapshots: ${formatList(retired)}.`,
    ]),
    table(changes.clusters, clusterColumns(timeZone), { cap: [15, csvName(report, 'coverage')] }),
    KINDS.map(([kind, title]) => {
      const rows = changes.rows.filter(({ change }) => change === kind);
      return under(title, table(rows, changeColumns(timeZone), { cap: [most, csvName(report, 'changes')] }));
    }),
    under(
      'Joined or left a group that holds a grant',
      table(changes.members, memberColumns(timeZone), { cap: [most, csvName(report, 'member-changes')] }),
    ),
  );
}
