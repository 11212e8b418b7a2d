import { formatTime } from '../input/dates.ts';
import { formatCount, formatList, joinSentences } from '../rbac/describe.ts';
import type { ReviewHeader, ReviewSummary, RowState, Totals } from '../records/review.ts';
import { canVouch } from '../timeline/coverage.ts';

export const STATE_NAMES: Record<RowState, string> = {
  undecided: 'Undecided',
  kept: 'Kept',
  removed: 'Revoked, proven gone',
  'to-remove': 'Revoked, not proven gone',
  excepted: 'Excepted',
  'to-except': 'Awaiting an exception',
};

export function describePopulation(review: ReviewHeader & { arrivedLate?: string[] }, rows: number): string {
  const { asOf, timeZone, grants, defaults, coverage, periodWasOpen, arrivedLate = [] } = review;
  const read = coverage.filter(({ takenAt }) => takenAt !== null).length;
  const names = coverage.flatMap((each) => (canVouch(each) ? [] : each.cluster));
  return joinSentences([
    `${formatCount(grants, 'grant')} in ${read} of ${formatCount(coverage.length, 'cluster')} as of ${formatTime(asOf, timeZone)}` +
      `${periodWasOpen ? ', before the period ended' : ''}: ${formatCount(grants - defaults, 'grant')} in ` +
      `${formatCount(rows, 'row')} to decide, and ${formatCount(defaults, 'unchanged Kubernetes default')}.`,
    names.length > 0 && `The population may be incomplete for ${formatList(names, 10)}.`,
    arrivedLate.length > 0 &&
      `Evidence for ${formatList(arrivedLate, 10)} arrived after the review began, and was not reviewed.`,
  ]);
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
  return joinSentences([
    `Signed off by ${signed}.`,
    settledSince > 0 && `Settled since: ${formatCount(settledSince, 'row')}.`,
    reopenedSince > 0 && `Outstanding again since: ${formatCount(reopenedSince, 'row')}.`,
  ]);
}

/** A review in three short paragraphs: its population, its totals and its sign-off. */
export function describeReview(summary: ReviewSummary): string[] {
  const { totals } = summary;
  return [describePopulation(summary, totals.all.rows), describeTotals(totals), describeSignOff(summary)];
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
