import { type RunSummary, runsIn } from '../queries/runs.ts';
import type { RunCluster, Taken } from '../records/events.ts';
import type { Origin } from '../sources/source.ts';
import { type Column, fieldColumns } from '../tables/columns.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { selectClusters } from '../timeline/view.ts';

/** One cluster in one run. */
export type RunRow = RunSummary & { result: RunCluster; taken?: Taken };

export const RUN_COLUMNS: Column<RunRow>[] = [
  ['run', (row) => row.run],
  ['recorded', (row) => row.recordedAt],
  ...fieldColumns('trigger', 'reason', 'by'),
  ['rbac-ledger version', (row) => row.tool],
  ['cluster', ({ result }) => result.name],
  ['result', ({ result }) => result.status],
  ['taken', ({ taken }) => taken?.takenAt],
  ['source', ({ result }) => ('reason' in result ? result.reason : describeReading(result.origin))],
  ['resource version', ({ taken }) => (taken?.origin.kind === 'api' ? taken.origin.resourceVersion : null)],
  ...(['added', 'removed', 'changed', 'kept'] as const).map(
    (kind): Column<RunRow> => [kind, ({ taken }) => taken?.counts[kind]],
  ),
  ['snapshot hash', ({ taken }) => taken?.manifest],
  ['entry hash', (row) => row.hash],
];

export async function runRows({ view, clusters }: Timeline, start: string): Promise<RunRow[]> {
  const runs = await Array.fromAsync(runsIn(selectClusters(view, clusters), start));
  return runs.flatMap((run) =>
    run.clusters.map((result) => ({ ...run, result, taken: 'reason' in result ? undefined : result })),
  );
}

export function describeReading(origin: Origin): string {
  if (origin.kind === 'import') return `imported from ${origin.name}`;
  return `read from ${origin.server} as ${origin.user ?? 'an identity that the server did not name'}`;
}
