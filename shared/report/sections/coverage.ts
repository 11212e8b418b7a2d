import {
  type Block,
  type Chart,
  capitalised,
  list,
  NOT_MEASURED,
  paragraph,
  type RichCell,
  section,
  tableBlocks,
  under,
} from '../../documents/blocks.ts';
import { formatTime } from '../../input/dates.ts';
import { groupBy } from '../../rbac/collections.ts';
import { formatCount, formatList } from '../../rbac/describe.ts';
import type { CoverageRow } from '../../records/coverage.ts';
import type { Report } from '../../records/report.ts';
import { canVouch, describeAge, describeCoverageState, describePart } from '../../timeline/coverage.ts';
import { dayRanges } from '../../timeline/coverage-history.ts';
import { csvName, doubtfulFirst, formatDay } from './cells.ts';

function statusCell(row: CoverageRow): RichCell {
  if (!canVouch(row)) return { text: capitalised(describeCoverageState(row)), tone: 'critical', bold: true };
  return row.snapshots > 0 ? { text: 'Current', tone: 'good' } : { text: 'Not read', tone: 'high', bold: true };
}

function snapshotCell(row: CoverageRow, zone: string): RichCell {
  if (!row.takenAt) return { text: NOT_MEASURED };
  return { text: formatTime(row.takenAt, zone), note: canVouch(row) ? undefined : describeAge(row.ageSeconds ?? 0) };
}

function remarksOn({ reason, gaps, checksNotRun, notCollected }: CoverageRow): string {
  const withheld = notCollected.flatMap((each) => (each.decisive ? `No ${each.part}: ${each.reason}` : []));
  const failed = checksNotRun.filter(({ why }) => why === 'failed');
  const checks = failed.map(({ check }) => check);
  const intervals = gaps.map(({ from, to }) => `${from} and ${to}`);
  return [
    reason,
    ...withheld,
    failed.length > 0 && `${formatList(checks, 3)} failed: ${failed[0]?.reason}`,
    gaps.length > 0 && `Not read between ${formatList(intervals, 3, '; ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function clusterTable(report: Report): Block[] {
  return tableBlocks(doubtfulFirst(report), {
    columns: [
      ['Cluster', 86],
      ['Status', 54],
      ['Last snapshot', 104],
      ['Source, and remarks', 183],
      ['Read', 24, 'numeric'],
      ['Failed', 28, 'numeric'],
    ],
    row: (row) => [
      row.cluster,
      statusCell(row),
      snapshotCell(row, report.timeZone),
      { text: row.source ?? NOT_MEASURED, note: remarksOn(row) },
      row.snapshots,
      row.failures,
    ],
    cap: [200, csvName(report, 'coverage')],
  });
}

function daysChart({ days }: Report): Block[] {
  // A recheck may reach back years, and then a bar a day does not fit.
  if (days.length < 2 || days.length > 100) return [];
  const series: Chart['series'] = [
    { label: 'Read', tone: 'good' },
    { label: 'Unreadable', tone: 'critical' },
  ];
  const bars = days.map(({ day, read, failed }) => ({ label: formatDay(day, 'd LLL'), values: [read, failed] }));
  return [{ kind: 'chart', series, bars }];
}

/** Each sentence once, with the clusters of which it is true. */
function perCluster(coverage: CoverageRow[], sentencesOf: (row: CoverageRow) => string[]): string[] {
  const all = coverage.flatMap((row) => sentencesOf(row).map((sentence) => ({ sentence, cluster: row.cluster })));
  return [...groupBy(all, ({ sentence }) => sentence)].map(([sentence, where]) => {
    const names = where.map(({ cluster }) => cluster);
    return `${names.length > 1 && names.length === coverage.length ? 'All clusters' : formatList(names, 3)}: ${sentence}`;
  });
}

function lackingOf({ notCollected, checksNotRun }: CoverageRow): string[] {
  const parts = notCollected.map(({ part, carriedFrom }) => {
    const words = describePart(part);
    return carriedFrom ? `${words} (an older reading stands in)` : words;
  });
  const checks = checksNotRun.flatMap(({ check, why }) => (why === 'failed' ? [] : check));
  return [
    ...(parts.length > 0 ? [`did not collect ${parts.join(', ')}.`] : []),
    ...(checks.length > 0 ? [`could not check ${checks.join(', ')}.`] : []),
  ];
}

function blindSpotsOf({ hasRoster, coverage }: Report): string[] {
  return [
    hasRoster
      ? 'Kubernetes does not hold group membership. Members are taken from the roster, and are only as right as it is.'
      : 'Kubernetes does not hold group membership, and there is no roster: who is in each group, and who has left, is not known.',
    'Access that was granted and removed between two snapshots is not seen.',
    'Audit logs are not read. This report shows what could be done, not what was done.',
    "A cloud's own IAM can grant access too. Only EKS access entries and aws-auth are read; Google's and Azure's IAM are not.",
    "OpenShift's SecurityContextConstraints (SCCs) are not read.",
    ...perCluster(coverage, ({ blindSpots }) => blindSpots),
  ];
}

function describeRuns({ days, missedDays }: Report): string {
  if (missedDays.length > 0)
    return `Missed runs: none is on record for ${formatCount(missedDays.length, 'day')} (${formatList(dayRanges(missedDays), 20)}).`;
  const withRun = days.filter(({ read, failed }) => read + failed > 0);
  return `Runs are on record for ${withRun.length} of ${formatCount(days.length, 'day')} from ${days[0]?.day} on.`;
}

export function coverageSection(report: Report): Block[] {
  const { coverage, retired, problems, timeZone } = report;
  const ended = retired.map(({ cluster, at, reason }) => `${cluster}, ${formatTime(at, timeZone)}: ${reason}`);
  return [
    section('Appendix A: coverage and blind spots'),
    paragraph(
      `${formatCount(coverage.length, 'cluster is', 'clusters are')} expected. Where one could not be read, its last ` +
        `snapshot stays in force, and nothing in it counts as removed or fixed. ${describeRuns(report)}`,
    ),
    ...under(
      'Gaps in the record',
      tableBlocks(report.coverageGaps ?? [], {
        columns: [['Gap', 1]],
        row: (gap) => [gap],
        cap: [20, "the evidence pack's completeness.txt"],
      }),
    ),
    ...under('Clusters tried each day', daysChart(report)),
    ...under('Every expected cluster', clusterTable(report)),
    ...under('Retired in this time', list(ended)),
    ...under('Policy files that could not be read', list(problems)),
    ...under('Missing inputs', list(perCluster(coverage, lackingOf))),
    ...under('What this report cannot see', list(blindSpotsOf(report))),
  ];
}
