import { toDay } from '../input/dates.ts';
import type { Cell } from '../input/sheet.ts';
import { runsIn } from '../queries/history.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import { type Coverage, coverageWarning, describePart } from '../timeline/coverage.ts';
import { clusterCoverage } from '../timeline/view.ts';
import { describeOrigin } from './cluster.ts';
import type { Day, Span } from './days.ts';
import { type PackFile, sheetFile } from './file.ts';
import type { DayCoverage } from './page/data.ts';

/** Each missing part that could hide access, and each for which an older reading stands in. */
function limitsOf({ notCollected, blindSpots }: Coverage, zone: string): string[] {
  const lacking = notCollected.flatMap(({ part, carriedFrom, decisive }) => {
    const known = carriedFrom ? `The reading of ${toDay(carriedFrom, zone)} stands in` : 'Access may be hidden';
    return decisive || carriedFrom ? `Not collected: ${describePart(part)}. ${known}.` : [];
  });
  return [...lacking, ...blindSpots];
}

export function coverageOn(
  { day, end, opening, closing }: Day,
  { id }: ClusterRecord,
  name: string,
  zone: string,
): DayCoverage {
  const cluster = closing?.clusters.get(id);
  const blank = { day, cluster: name, takenAt: null, reason: null, doubt: null, limits: [] };
  if (!closing || !cluster) {
    return { ...blank, status: 'not-on-record', doubt: `${name} is not on record yet. Nothing is known of it.` };
  }
  if (opening?.clusters.get(id)?.retired) return { ...blank, status: 'retired' };
  const coverage = { ...clusterCoverage(cluster, closing.policy, new Date(cluster.retired?.at ?? end)), cluster: name };
  const { status, takenAt, reason } = coverage;
  const limits = [...limitsOf(coverage, zone), ...closing.policy.problems];
  const withheld = coverage.notCollected.find(({ decisive }) => decisive)?.reason ?? null;
  return {
    ...blank,
    status,
    takenAt,
    reason: reason ?? withheld,
    doubt: coverageWarning(coverage, zone) ?? null,
    limits,
  };
}

const RUN_HEADER = [
  ...['run', 'recorded', 'trigger', 'reason', 'by', 'rbac-ledger version', 'cluster', 'result', 'taken', 'source'],
  ...['resource version', 'added', 'removed', 'changed', 'kept', 'snapshot hash', 'entry hash'],
];

/** A row for each cluster of each run. The day of each run is added to `runDays` as the file is read. */
export function runsFile({ view, start, zone, days }: Span, runDays: string[]): PackFile {
  async function* rows(): AsyncGenerator<Cell[]> {
    for await (const { run, recordedAt, trigger, reason, by, tool, hash, clusters } of runsIn(view, start)) {
      // An import that was recorded after the pack's end counts on the day that it was taken, as in the reports.
      const times =
        run <= view.seq ? [recordedAt] : clusters.flatMap((each) => ('takenAt' in each ? each.takenAt : []));
      const own = new Set(times.map((time) => toDay(time, zone)));
      runDays.push(...days.flatMap(({ day }) => (own.has(day) ? day : [])));
      for (const result of clusters) {
        const head = [run, recordedAt, trigger, reason, by, tool, result.name, result.status];
        if ('reason' in result) {
          yield [...head, null, result.reason, ...Array<Cell>(6).fill(null), hash];
          continue;
        }
        const { takenAt, origin, counts, manifest } = result;
        const source = [takenAt, describeOrigin(origin), origin.kind === 'api' ? origin.resourceVersion : null];
        yield [...head, ...source, counts.added, counts.removed, counts.changed, counts.kept, manifest, hash];
      }
    }
  }
  return sheetFile('runs.csv', RUN_HEADER, rows());
}
