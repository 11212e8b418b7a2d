import { formatTime } from '../input/dates.ts';
import { formatCount, formatList } from '../rbac/describe.ts';
import { type Coverage, canVouch, coverageWarning } from '../timeline/coverage.ts';
import type { RowResult, RowState, Totals } from './result.ts';
import type { ReviewRow } from './row.ts';

export interface ReviewHeader {
  id: string;
  period: string;
  /** The instant whose grants are reviewed: the period's last, or the start of a review of an open period. */
  asOf: string;
  periodWasOpen: boolean;
  timeZone: string;
  /** The last day for returning sheets. */
  due: string;
  /** Of the frozen snapshots, at `asOf`. */
  coverage: Coverage[];
  /** The whole population: the grants of the rows, and Kubernetes' unchanged defaults, which need no decision. */
  grants: number;
  defaults: number;
}

/** A review's frozen population. */
export interface Review extends ReviewHeader {
  snapshots: { clusterId: string; run: number; takenAt: string; manifest: string }[];
  /** The policy on record at `asOf`. */
  policy: string;
  rows: ReviewRow[];
}

export interface SignOff {
  by: string;
  at: string;
  entry: number;
  /** The hash of the stored result that was accepted. */
  result: string;
  statement: string;
  /** No decision has changed since. */
  matches: boolean;
  /** Rows that were outstanding when it was signed and no longer are, and the reverse. */
  settledSince: number;
  reopenedSince: number;
}

export interface OutstandingRow extends Pick<RowResult, 'id' | 'owner' | 'subject' | 'role' | 'grants' | 'obstacles'> {
  state: RowState;
}

/** Where a review stands. Nothing in it moves with the clock alone, so it changes only when there is news. */
export interface ReviewSummary extends ReviewHeader {
  /** Clusters whose snapshot for `asOf` arrived after the population was frozen, so that it was not reviewed. */
  arrivedLate: string[];
  startedAt: string;
  startedBy: string;
  totals: Totals;
  people: Totals;
  serviceAccounts: Totals;
  owners: { owner: string | null; totals: Totals }[];
  reviewers: string[];
  outstanding: OutstandingRow[];
  /** Removed rows whose proof, in some cluster, is older than the decision. */
  goneBeforeDecision: number;
  /** The hash that a sign-off would now be tied to. */
  result: string;
  /** Oldest first. */
  signOffs: SignOff[];
}

export const STATE_NAMES: Record<RowState, string> = {
  undecided: 'Undecided',
  kept: 'Kept',
  removed: 'Revoked, proven gone',
  'to-remove': 'Revoked, not proven gone',
  excepted: 'Excepted',
  'to-except': 'Awaiting an exception',
};

/** What the frozen population cannot speak for, as a sentence for each cluster. */
export function reviewWarnings({ coverage, timeZone }: ReviewHeader): string[] {
  return coverage.flatMap((each) => coverageWarning(each, timeZone) ?? []);
}

export function describePopulation(review: ReviewHeader & { arrivedLate?: string[] }, rows: number): string {
  const { asOf, timeZone, grants, defaults, coverage, periodWasOpen, arrivedLate = [] } = review;
  const read = coverage.filter(({ takenAt }) => takenAt !== null).length;
  const names = coverage.flatMap((each) => (canVouch(each) ? [] : each.cluster));
  return [
    `${formatCount(grants, 'grant')} in ${read} of ${formatCount(coverage.length, 'cluster')} as of ${formatTime(asOf, timeZone)}` +
      `${periodWasOpen ? ', before the period ended' : ''}: ${formatCount(grants - defaults, 'grant')} in ` +
      `${formatCount(rows, 'row')} to decide, and ${formatCount(defaults, 'unchanged Kubernetes default')}.`,
    ...(names.length > 0 ? [`The population may be incomplete for ${formatList(names, 10)}.`] : []),
    ...(arrivedLate.length > 0
      ? [`Evidence for ${formatList(arrivedLate, 10)} arrived after the review began, and was not reviewed.`]
      : []),
  ].join(' ');
}

function describeTotals(totals: Totals): string {
  return (
    `Of ${formatCount(totals.all.rows, 'row')}: ${totals.kept.rows} kept, ${totals.removed.rows} revoked and proven gone, ` +
    `${totals['to-remove'].rows} revoked but not proven gone, ${totals.excepted.rows} excepted, ` +
    `${totals['to-except'].rows} awaiting an exception, ${totals.undecided.rows} undecided.`
  );
}

export function describeSignOff({ signOffs, timeZone }: ReviewSummary): string {
  const signOff = signOffs.findLast(({ matches }) => matches) ?? signOffs.at(-1);
  if (!signOff) return 'Not signed off.';
  const { by, at, matches, settledSince, reopenedSince } = signOff;
  const signed = `${by} on ${formatTime(at, timeZone)}`;
  if (!matches) return `The sign-off by ${signed} no longer matches: decisions have changed since. Sign it off again.`;
  return [
    `Signed off by ${signed}.`,
    settledSince > 0 ? `Settled since: ${formatCount(settledSince, 'row')}.` : [],
    reopenedSince > 0 ? `Outstanding again since: ${formatCount(reopenedSince, 'row')}.` : [],
  ]
    .flat()
    .join(' ');
}

/** A review in three short paragraphs: its population, its totals and its sign-off. */
export function describeReview(summary: ReviewSummary): string[] {
  return [
    describePopulation(summary, summary.totals.all.rows),
    describeTotals(summary.totals),
    describeSignOff(summary),
  ];
}

/** What a signer accepts. The stored result lists every row. */
export function signOffStatement(summary: ReviewSummary, by: string): string {
  const named = (state: RowState, label: string): string[] => {
    const rows = summary.outstanding.flatMap((row) => (row.state === state ? `${row.subject} as ${row.role}` : []));
    return rows.length > 0 ? [`${label}: ${formatList(rows, 20, '; ')}.`] : [];
  };
  return [
    `${by} accepts the result of the access review of ${summary.period}.`,
    describePopulation(summary, summary.totals.all.rows),
    describeTotals(summary.totals),
    ...named('to-remove', 'Outstanding revocations'),
    ...named('to-except', 'Outstanding exceptions'),
  ].join(' ');
}
