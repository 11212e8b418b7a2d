import { literally } from '../input/pattern.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RunEvent } from '../records/events.ts';
import type { Heading } from '../records/report.ts';
import { buildReport } from '../report/build.ts';
import { loadReport, type MadeReport, storedReports, storeReport } from '../report/store.ts';
import type { When } from '../timeline/fleet-state.ts';
import { openTimeline } from '../timeline/timeline.ts';
import { viewAfter } from '../timeline/view.ts';

/**
 * The report of a recheck: its clusters as the run found them, against their last snapshots before `since`, or else
 * before the run. Asking again for the same run returns what was stored.
 */
export async function recheckReport(
  ledger: Ledger,
  run: Entry<RunEvent>,
  { since, now }: { since?: When; now: Date },
): Promise<MadeReport> {
  const { reason = '', by, clusters } = run.event;
  const view = await viewAfter(
    ledger,
    run,
    clusters.map(({ name }) => literally(name)),
  );
  const stored = (await storedReports(ledger, view.head, run.recordedAt)).find(
    ({ event }) => event.recheck?.run === run.seq,
  );
  if (stored) return loadReport(ledger, stored);

  const leftOut =
    view.fleet.clusters.filter(({ retired, snapshot, failure }) => !retired && (snapshot || failure)).length -
    view.expected.length;
  const earlier = await view.index.fleetAfter(run.seq - 1);
  const nothingNew = view.clusters.flatMap(({ id, name, snapshot }) =>
    snapshot.takenAt === earlier.byId.get(id)?.snapshot?.takenAt ? name : [],
  );
  const timeline = await openTimeline(view, since ?? { run: run.seq - 1 });
  const heading: Heading = {
    name: `recheck-${run.seq}`,
    type: 'recheck',
    soFar: false,
    start: since || run.seq > 1 ? timeline.opening.time.toISOString() : run.event.startedAt,
    end: run.recordedAt,
    amendment: 0,
    recheck: { run: run.seq, reason, by, leftOut, nothingNew },
  };
  return storeReport(ledger, await buildReport({ heading, timeline, review: null }), {
    basis: run.hash,
    seen: view.head,
    now,
  });
}
