import { alertMessages } from '../alerts/alert.ts';
import type { Config } from '../config/config.ts';
import type { Message } from '../delivery/message.ts';
import { literally } from '../input/pattern.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RunEvent } from '../records/events.ts';
import type { Heading } from '../records/report.ts';
import { buildReport } from '../report/build.ts';
import { reportMessages } from '../report/messages.ts';
import { loadReport, type MadeReport, storedReports, storeReport } from '../report/store.ts';
import type { When } from '../timeline/fleet-state.ts';
import { openTimeline } from '../timeline/timeline.ts';
import { viewAfter } from '../timeline/view.ts';
import { toWhen } from './recheck.ts';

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
  const patterns = clusters.map(({ name }) => literally(name));
  const view = await viewAfter(ledger, run, patterns);
  const reports = await storedReports(ledger, view.head, run.recordedAt);
  const stored = reports.find(({ event }) => event.recheck?.run === run.seq);
  if (stored) return loadReport(ledger, stored);

  const inUse = view.fleet.clusters.filter(({ retired, snapshot, failure }) => !retired && (snapshot || failure));
  const leftOut = inUse.length - view.expected.length;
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
  const made = await buildReport({ heading, timeline, review: null });
  return storeReport(ledger, made, { basis: run.hash, seen: view.head, now });
}

/** A recheck's stored report and its mail. That includes the alert, since the next run will not see these findings as new. */
export async function recheckOutcome(
  ledger: Ledger,
  entry: Entry<RunEvent>,
  config: Config,
  now: Date,
  toldUpTo?: number,
): Promise<{ made: MadeReport; messages: Message[] }> {
  const made = await recheckReport(ledger, entry, { since: toWhen(entry.event.since), now });
  const alerts = await alertMessages(ledger, entry, config.mail, toldUpTo);
  return { made, messages: [...reportMessages(made, config), ...alerts] };
}
