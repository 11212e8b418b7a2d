import { clipped } from '../../documents/table.ts';
import { formatCount, joinWithAnd } from '../../rbac/describe.ts';
import type { CoverageRow, CoverageSummary } from '../../records/coverage.ts';
import type { ReportFacts } from '../../records/report.ts';
import { canVouch, describeCoverageState } from '../../timeline/coverage.ts';

export function nameClusters(clusters: { cluster: string }[]): string {
  const names = clusters.map(({ cluster }) => clipped(cluster, 40));
  return names.length > 3 || names.join().length > 45 ? formatCount(names.length, 'cluster') : joinWithAnd(names);
}

/** Whether a report cannot speak for a cluster: it cannot be vouched for now, or was not read in the report's span. */
export function isUncovered(row: CoverageRow): boolean {
  return !canVouch(row) || row.snapshots === 0;
}

/** Whether what a report says of its end holds for the whole fleet, whatever gaps came before. */
export function isCoveredAtEnd({ coverage, problems }: ReportFacts): boolean {
  return coverage.length > 0 && !coverage.some(isUncovered) && problems.length === 0;
}

export function clustersWere(clusters: { cluster: string }[]): string {
  return `${nameClusters(clusters)} ${clusters.length === 1 ? 'was' : 'were'}`;
}

/** A clause for each reason why a report cannot speak for some clusters. */
export function summariseWarnings(coverage: CoverageRow[]): string[] {
  const verbs = {
    unreadable: ['is', 'are'],
    stale: ['is', 'are'],
    'never-read': ['has', 'have'],
    current: ['was', 'were'],
  };
  const words = (row: CoverageRow): string =>
    canVouch(row) ? 'not read in this time' : describeCoverageState(row).replace('never', 'never been');
  const order = Object.keys(verbs);
  const uncovered = coverage.filter(isUncovered).sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  return [...Map.groupBy(uncovered, words)].map(
    ([what, rows]) => `${nameClusters(rows)} ${verbs[rows[0].status][Number(rows.length > 1)]} ${what}`,
  );
}

export function retiredUnread({ retired }: CoverageSummary): CoverageSummary['retired'] {
  return retired.filter(({ gaps }) => gaps?.length);
}

/** Clusters that are covered or retired now, but went unread for longer than their `maxAge`, and not only because runs were missed. */
export function unreadForLong(summary: CoverageSummary): ({ cluster: string } & Partial<CoverageRow>)[] {
  const { coverage, missedDays } = summary;
  const covered = coverage.filter(
    (row) => !isUncovered(row) && row.gaps.length > 0 && (row.failures > 0 || missedDays.length === 0),
  );
  return [...covered, ...retiredUnread(summary).map(({ cluster, gaps }) => ({ cluster, gaps }))];
}
