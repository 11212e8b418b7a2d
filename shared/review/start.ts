import { DEFAULT_REVIEW_SETTINGS, type ReviewSettings } from '../config/reviews.ts';
import { lastInstant, type Period } from '../governance/period.ts';
import type { Policy } from '../governance/policy.ts';
import { addToDay, toDay } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Objects } from '../ledger/objects.ts';
import { loadCluster } from '../queries/subject.ts';
import { sortedSet } from '../rbac/collections.ts';
import type { Coverage } from '../records/coverage.ts';
import type { ReviewStartEvent } from '../records/events.ts';
import { newCluster } from '../records/fleet.ts';
import type { LedgerIndex } from '../records/ledger-index.ts';
import type { Review } from '../records/review.ts';
import { clusterCoverage } from '../timeline/coverage.ts';
import { findingsByCluster, findingsIn } from '../timeline/findings.ts';
import { findPeriod } from '../timeline/periods.ts';
import { openView, requireIndex, type View } from '../timeline/view.ts';
import { gatherRows } from './gather-rows.ts';
import { findReview } from './record.ts';
import { reviewId } from './row.ts';

interface ReviewStart {
  period: string;
  /** Today's policy. Its teams own the rows, since it is they who have to answer. */
  policy: Policy;
  settings?: ReviewSettings;
  by: string;
  now: Date;
}

export interface StartedReview {
  review: Review;
  entry: Entry<ReviewStartEvent>;
  /** False when the period had a review already, which is then the one returned. */
  isNew: boolean;
}

/** A cluster that is expected today and has still not been read may well have existed in the period. */
function neverRead({ latest, coverage, time }: View, policy: Policy): Coverage[] {
  const accounted = new Set([
    ...coverage.map(({ cluster }) => cluster),
    ...latest.clusters.flatMap((each) => (each.snapshot || each.retired ? [each.name, ...each.formerNames] : [])),
  ]);
  const expected = [...policy.checks.clusters, ...latest.clusters].map(({ name }) => name);
  const unread = sortedSet(expected).filter((name) => !name.includes('*') && !accounted.has(name));
  return unread.map((name) => clusterCoverage(newCluster(latest, name), policy, time));
}

async function freeze(index: LedgerIndex, objects: Objects, period: Period, start: ReviewStart): Promise<Review> {
  const { policy, now, settings = DEFAULT_REVIEW_SETTINGS } = start;
  const periodWasOpen = now.toISOString() < period.end;
  const at = periodWasOpen ? undefined : { time: lastInstant(period) };
  const all = await findingsIn(await openView(index, { now, at, policy: async () => policy }));
  const { view } = all;
  if (view.clusters.length === 0) {
    throw new InputError('No cluster has been read, so there is nothing to review. Run `rbac-ledger snapshot`.');
  }
  const gatherer = gatherRows(policy.teams);
  let grants = 0;
  let defaults = 0;
  for await (const { cluster, findings } of findingsByCluster(all)) {
    const loaded = await loadCluster(view, cluster);
    const namedToday = view.latest.clusters.find(({ id }) => id === cluster.id) ?? cluster;
    grants += loaded.access.grants.length;
    defaults += gatherer.add(namedToday, loaded, findings);
  }
  const id = reviewId(period.name, view.head.hash);
  return {
    id,
    period: period.name,
    asOf: view.time.toISOString(),
    periodWasOpen,
    timeZone: policy.timeZone,
    due: addToDay(toDay(now, policy.timeZone), { days: settings.dueDays }),
    coverage: [...view.coverage, ...neverRead(view, policy)],
    grants,
    defaults,
    snapshots: view.clusters.map(({ id: clusterId, snapshot: { run, takenAt, manifest } }) => {
      return { clusterId, run, takenAt, manifest };
    }),
    policy: await objects.put('policy', view.policy),
    rows: gatherer.rows(id),
  };
}

/** Freezes a period's grants. A period has one review: starting it again changes nothing. */
export async function startReview(ledger: Ledger, start: ReviewStart): Promise<StartedReview> {
  const index = await requireIndex(ledger);
  const period = await findPeriod(index, start.period, { now: start.now, policy: async () => start.policy });
  if (start.now.toISOString() < period.start) {
    throw new InputError(`${period.name} has not begun, so there is nothing to review yet.`);
  }
  const objects = ledger.batch();
  let event: ReviewStartEvent | undefined;
  let review: Review | undefined;
  let isNew = false;
  const entry = await ledger.append<ReviewStartEvent, Entry<ReviewStartEvent>>(start.now, async ({ head }) => {
    const existing = await findReview(ledger, head, period);
    isNew = !existing;
    if (existing) return existing.start;
    // The population names the snapshots that it rests on, so it holds whatever else has landed meanwhile.
    if (!event) {
      review = await freeze(index, objects, period, start);
      const population = await objects.put('review', review);
      event = { kind: 'review-start', period: period.name, id: review.id, by: start.by, population };
    }
    return { event, files: objects.files };
  });
  return { review: (isNew && review) || (await ledger.get(entry.event.population)), entry, isNew };
}
