import type { Period } from '../governance/period.ts';
import type { Policy } from '../governance/policy.ts';
import type { Entry, Ref } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { objectHash } from '../ledger/objects.ts';
import { sortedSet } from '../rbac/collections.ts';
import type { ReviewSignOffEvent } from '../records/events.ts';
import { fleetAfter } from '../records/fleet.ts';
import { openLedgerIndex } from '../records/ledger-index.ts';
import type { Review, ReviewResult, ReviewSummary, SignOff } from '../records/review.ts';
import { fleetAt } from '../timeline/fleet-state.ts';
import { openView, type View } from '../timeline/view.ts';
import { decisionsByRow } from './decisions.ts';
import { evidenceFor } from './evidence.ts';
import { findReview, loadDecisions, type ReviewRecord } from './record.ts';
import { countByState, isOutstanding, type RowResult, rowResult } from './result.ts';

/** The clock and policy by which exceptions are judged. */
export interface ClockAndPolicy {
  now: Date;
  policy: Policy;
}

export const RESULT_KIND = 'review-result';

export interface ReviewStatus {
  summary: ReviewSummary;
  rows: RowResult[];
  result: ReviewResult;
  /** The fleet on which the evidence rests. */
  view: View;
}

/** A sign-off may rest on a register that no run has recorded yet, so the later of their two policies applies. */
async function recordedClockAndPolicy(
  ledger: Ledger,
  head: Entry,
  { signOffs }: ReviewRecord,
): Promise<ClockAndPolicy> {
  const fleet = await fleetAfter(ledger, head);
  const signOff = signOffs.at(-1);
  const policy = signOff && signOff.seq > fleet.lastRun ? signOff.event.policy : fleet.policy;
  return { now: new Date(head.recordedAt), policy: await ledger.get(policy as Ref<'policy'>) };
}

async function loadSignOff(ledger: Ledger, entry: Entry<ReviewSignOffEvent>, rows: RowResult[]): Promise<SignOff> {
  const { by, result, statement } = entry.event;
  const signed = new Map((await ledger.get(result)).rows.map((row) => [row.id, row]));
  const wasOutstanding = (row: RowResult): boolean => isOutstanding(signed.get(row.id) ?? row);
  return {
    by,
    at: entry.recordedAt,
    entry: entry.seq,
    result,
    statement,
    matches: rows.every(({ id, decision }) => decision?.entry === signed.get(id)?.decision?.entry),
    settledSince: rows.filter((row) => wasOutstanding(row) && !isOutstanding(row)).length,
    reopenedSince: rows.filter((row) => !wasOutstanding(row) && isOutstanding(row)).length,
  };
}

async function arrivedLate({ index }: View, asOf: string, frozen: Review['snapshots']): Promise<string[]> {
  const reviewed = new Map(frozen.map(({ clusterId, manifest }) => [clusterId, manifest]));
  const { clusters } = await fleetAt(index, new Date(asOf));
  return clusters.flatMap(({ id, name, snapshot, retired }) =>
    snapshot && !retired && snapshot.manifest !== reviewed.get(id) ? name : [],
  );
}

/** Where a review stands at an entry. With no `present`, it rests on the ledger alone. */
export async function reviewStatus(
  ledger: Ledger,
  head: Entry,
  record: ReviewRecord,
  today?: ClockAndPolicy,
): Promise<ReviewStatus> {
  const { now, policy } = today ?? (await recordedClockAndPolicy(ledger, head, record));
  const view = await openView(await openLedgerIndex(ledger, head), { now, policy: async () => policy });
  const { population, by } = record.start.event;
  const review = await ledger.get(population);
  const decisions = decisionsByRow(await loadDecisions(ledger, record));
  const evidence = await evidenceFor(view, review, decisions);
  const { rows: frozen, snapshots, policy: _policy, ...header } = review;
  const rows = frozen.map((row) => rowResult(row, decisions.get(row.id) ?? [], evidence.get(row.id) ?? []));
  const resultRows = rows.map(({ id, subject, role, grants, state, decision }) => {
    return { id, subject, role, grants, state, decision };
  });
  const result: ReviewResult = { review: review.id, population, rows: resultRows };
  const removed = rows.filter(({ state }) => state === 'removed');
  const summary: ReviewSummary = {
    ...header,
    arrivedLate: await arrivedLate(view, review.asOf, snapshots),
    startedAt: record.start.recordedAt,
    startedBy: by,
    totals: countByState(rows),
    people: countByState(rows.filter(({ holder }) => holder === 'people')),
    serviceAccounts: countByState(rows.filter(({ holder }) => holder === 'serviceAccounts')),
    owners: [...Map.groupBy(rows, ({ owner }) => owner)].map(([owner, own]) => ({ owner, totals: countByState(own) })),
    reviewers: sortedSet(rows.flatMap(({ decision }) => decision?.reviewer ?? [])),
    outstanding: rows.filter(isOutstanding).map(({ id, owner, subject, role, grants, state, obstacles }) => {
      return { id, owner, subject, role, grants, state, obstacles };
    }),
    goneBeforeDecision: removed.filter(({ proofs }) => proofs.some((proof) => proof.beforeDecision)).length,
    result: objectHash(RESULT_KIND, result),
    signOffs: await Promise.all(record.signOffs.map((entry) => loadSignOff(ledger, entry, rows))),
  };
  return { summary, rows, result, view };
}

/** What a report shows of a period's review, or null if it has none. */
export async function loadReviewSummary(
  ledger: Ledger,
  head: Entry | null,
  period: Period,
): Promise<ReviewSummary | null> {
  const record = await findReview(ledger, head, period);
  return head && record && (await reviewStatus(ledger, head, record)).summary;
}
