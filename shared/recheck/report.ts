import type { Policy } from '../governance/policy.ts';
import { literally } from '../input/pattern.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { fleetAfter } from '../records/fleet.ts';
import type { RunEvent } from '../records/run-record.ts';
import type { When } from '../records/snapshot-order.ts';
import { buildReport } from '../report/build.ts';
import { gatherEvidence } from '../report/evidence.ts';
import type { Heading } from '../report/model/report.ts';
import { loadReport, type MadeReport, storedReports, storeReport } from '../report/store.ts';
import { hasSnapshot, openView, type View } from '../timeline/view.ts';

/** The fleet as a run left it, under that run's policy and clock. */
export async function viewAfter(ledger: Ledger, run: Entry<RunEvent>, clusters?: string[]): Promise<View> {
  const hasPast = (await fleetAfter(ledger, run)).clusters.some(hasSnapshot);
  return openView(ledger, {
    now: new Date(run.recordedAt),
    policy: () => ledger.get<Policy>(run.event.policy),
    // There is no past to look at until some cluster has been read, but the failures can still be told.
    at: hasPast ? { run: run.seq } : undefined,
    clusters,
  });
}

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

  const inUse = (await fleetAfter(ledger, run)).clusters.filter(({ retired }) => !retired);
  const leftOut = inUse.filter(({ id }) => !view.expected.some((each) => each.id === id)).length;
  const earlier = await fleetAfter(ledger, run.seq > 1 ? await ledger.entry(run.seq - 1) : null);
  const known = new Map(earlier.clusters.map(({ id, snapshot }) => [id, snapshot?.takenAt]));
  const nothingNew = view.clusters.flatMap(({ id, name, snapshot }) =>
    snapshot.takenAt === known.get(id) ? name : [],
  );
  const heading: Heading = {
    name: `recheck-${run.seq}`,
    type: 'recheck',
    soFar: false,
    start: run.event.startedAt,
    end: run.recordedAt,
    amendment: 0,
    recheck: { run: run.seq, reason, by, leftOut, nothingNew },
  };
  const previous: When = run.seq > 1 ? { run: run.seq - 1 } : { time: new Date(0) };
  const evidence = await gatherEvidence(view, since ?? previous, heading);
  if (since || run.seq > 1) heading.start = evidence.opening.time.toISOString();
  return storeReport(ledger, await buildReport(evidence), { basis: run.hash, seen: view.head, now });
}
