import { compareText } from '../rbac/collections.ts';
import { lateSnapshots } from '../records/fleet.ts';
import { type Moment, momentAt, type When } from '../records/snapshot-order.ts';
import { loadReviewSummary } from '../review/status.ts';
import type { ReviewSummary } from '../review/summary.ts';
import { runsSince } from '../timeline/changes.ts';
import type { View } from '../timeline/view.ts';
import type { Reading } from './model/readings.ts';
import type { Heading } from './model/report.ts';

/** What the ledger holds on a report's span. */
export interface Evidence {
  heading: Heading;
  /** The fleet at the span's end, and just before its start. */
  view: View;
  since: When;
  opening: Moment;
  /** In order of time. A dump that was read twice counts once. */
  readings: Reading[];
  /** As it stands at the ledger's head, since a period is mostly reviewed after its end. */
  review: ReviewSummary | null;
}

/** The span is from `since`, which it leaves out, to the view's time. */
export async function gatherEvidence(view: View, since: When, heading: Heading): Promise<Evidence> {
  const { ledger } = view;
  const opening = await momentAt(ledger, view.head, since);
  const runs = await runsSince(view, opening.time);
  const recorded = runs.flatMap(({ seq: run, recordedAt, event }) =>
    event.clusters.flatMap((result): Reading[] => {
      if (!('reason' in result)) return [{ cluster: result.id, at: result.takenAt, manifest: result.manifest, run }];
      return result.status === 'unreadable' ? [{ cluster: result.id, at: recordedAt, manifest: null, run }] : [];
    }),
  );
  const late = (await lateSnapshots(ledger, view.latest)).map(
    ({ cluster, snapshot: { takenAt, manifest, run } }): Reading => ({ cluster, at: takenAt, manifest, run }),
  );
  const ids = new Set([...view.expected, ...view.retired].map(({ id }) => id));
  const [after, until] = [opening.time.toISOString(), view.time.toISOString()];
  const openedAt = new Map(opening.clusters.map(({ id, snapshot }) => [id, snapshot?.takenAt ?? '']));
  // A recheck's dump may be older than the run before it. It counts unless it is no newer than what was known.
  const inSpan = ({ cluster, at, run }: Reading): boolean =>
    run === heading.recheck?.run ? at > (openedAt.get(cluster) ?? '') : at > after && at <= until;
  const firsts = new Map<string, Reading>();
  for (const reading of [...recorded, ...late].sort((a, b) => compareText(a.at, b.at) || a.run - b.run)) {
    const key = JSON.stringify([reading.cluster, reading.at, reading.manifest]);
    if (ids.has(reading.cluster) && inSpan(reading) && !firsts.has(key)) firsts.set(key, reading);
  }
  const review = heading.recheck ? null : await loadReviewSummary(ledger, view.head, heading.name);
  return { heading, view, since, opening, readings: [...firsts.values()], review };
}

/** The last entry that the evidence rests on. Unlike the ledger's head, it does not move as later runs are added. */
export function lastEntryOf({ view, readings, review }: Evidence): number {
  // Any later run may be the proof of a review's revocation.
  if (review) return view.head.seq;
  return readings.reduce((last, { run }) => Math.max(last, run), Math.max(view.seq, view.lastRun));
}
