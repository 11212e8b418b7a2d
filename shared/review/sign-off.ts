import { UNOWNED } from '../governance/owners.ts';
import { InputError } from '../input/errors.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { formatCount, formatList } from '../rbac/describe.ts';
import type { ReviewSignOffEvent } from '../records/events.ts';
import type { ReviewSummary } from '../records/review.ts';
import { requireReview } from './record.ts';
import { type ClockAndPolicy, RESULT_KIND, reviewStatus } from './status.ts';
import { signOffStatement } from './summary.ts';

export interface SignOffRequest extends ClockAndPolicy {
  period: string;
  by: string;
  recordedBy: string;
  /** The hash of the result that the signer was shown. */
  expected?: string;
}

function checkSignable({ period, totals, owners, result }: ReviewSummary, expected = result): void {
  if (totals.undecided.rows > 0) {
    const waiting = owners.flatMap(({ owner, totals: { undecided } }) =>
      undecided.rows > 0 ? `${owner ?? UNOWNED} (${undecided.rows})` : [],
    );
    throw new InputError(
      `The review of ${period} has ${formatCount(totals.undecided.rows, 'undecided row')}: ${formatList(waiting, 10)}. ` +
        'Import a decision on each, then sign it off.',
    );
  }
  if (expected.toLowerCase() !== result) {
    throw new InputError(`The result is now ${result}, not ${expected}. Look at \`rbac-ledger review status\` again.`);
  }
}

/** Records who accepted a review's result. The same person accepting the same result lands once. */
export function signOffReview(ledger: Ledger, signing: SignOffRequest): Promise<Entry<ReviewSignOffEvent>> {
  const by = signing.by.trim();
  if (by === '') throw new InputError('Name who accepts the result, such as --by ciso@example.com.');
  return ledger.append<ReviewSignOffEvent, Entry<ReviewSignOffEvent>>(signing.now, async ({ head }) => {
    const record = await requireReview(ledger, head, signing.period);
    const { summary, result } = await reviewStatus(ledger, head ?? record.start, record, signing);
    checkSignable(summary, signing.expected);
    const same = record.signOffs.find(({ event }) => event.by === by && event.result === summary.result);
    if (same) return same;
    const objects = ledger.batch();
    const event: ReviewSignOffEvent = {
      kind: 'review-sign-off',
      period: summary.period,
      by,
      recordedBy: signing.recordedBy,
      result: await objects.put(RESULT_KIND, result),
      policy: await objects.put('policy', signing.policy),
      statement: signOffStatement(summary, by),
    };
    return { event, files: objects.files };
  });
}
