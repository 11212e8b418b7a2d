import { clipped } from '../../documents/blocks.ts';
import { formatCount } from '../../rbac/describe.ts';
import { canVouch } from '../../timeline/coverage.ts';
import type { CoverageRow, CoverageSummary } from './readings.ts';

export function inWords(items: string[]): string {
  return [items.slice(0, -1).join(', '), items.at(-1)].filter(Boolean).join(' and ');
}

export function nameClusters(clusters: { cluster: string }[]): string {
  const names = clusters.map(({ cluster }) => clipped(cluster, 40));
  return names.length > 3 || names.join().length > 45 ? formatCount(names.length, 'cluster') : inWords(names);
}

/** Whether a report cannot speak for a cluster: it is in doubt now, or was not read in the report's span. */
export function isUncovered(row: CoverageRow): boolean {
  return !canVouch(row) || row.snapshots === 0;
}

/** A clause for each cause of doubt, with its clusters. */
export function summariseWarnings(coverage: CoverageRow[]): string[] {
  const clause = (one: string, many: string, test: (row: CoverageRow) => boolean): string[] => {
    const found = coverage.filter(test);
    return found.length > 0 ? [`${nameClusters(found)} ${found.length === 1 ? one : many}`] : [];
  };
  return [
    ...clause('is unreadable', 'are unreadable', ({ status }) => status === 'unreadable'),
    ...clause('is stale', 'are stale', ({ status }) => status === 'stale'),
    ...clause('has never been read', 'have never been read', ({ status }) => status === 'never-read'),
    ...clause(
      'was checked only in part',
      'were checked only in part',
      (row) => row.status === 'current' && !canVouch(row),
    ),
    ...clause('was not read in this time', 'were not read in this time', (row) => canVouch(row) && row.snapshots === 0),
  ];
}
/** Clusters that were read in the end, but went longer than their `maxAge` unread, for more cause than missed runs. */
export function unreadForLong({ coverage, missedDays }: CoverageSummary): CoverageRow[] {
  return coverage.filter(
    (row) => !isUncovered(row) && row.gaps.length > 0 && (row.failures > 0 || missedDays.length === 0),
  );
}
