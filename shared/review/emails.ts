import { list, under } from '../documents/blocks.ts';
import { type EmailContent, renderEmail } from '../documents/email.tsx';
import { formatTime } from '../input/dates.ts';
import { formatCount } from '../rbac/describe.ts';
import type { ReviewHeader } from '../records/review.ts';
import { canVouch } from '../timeline/coverage.ts';
import { countRows } from './result.ts';
import type { OwnerSheet } from './sheet.ts';

const MOST_REFUSALS = 50;

/** It speaks of the owner's own rows and clusters only. */
export function sheetEmail(review: ReviewHeader, { owner, name, rows }: OwnerSheet, returnTo: string): EmailContent {
  const { period, asOf, timeZone, due, coverage } = review;
  const title = `Access review of ${period}: ${owner ?? 'access that no team owns'}`;
  const people = rows.filter(({ holder }) => holder === 'people').length;
  const grave = rows.filter(({ risks }) =>
    risks.some(({ severity }) => severity === 'critical' || severity === 'high'),
  );
  const clusters = new Set(rows.flatMap(({ places }) => places.map(({ cluster }) => cluster)));
  const doubts = coverage.flatMap((each) => {
    const { cluster, status, takenAt } = each;
    if (!clusters.has(cluster) || !takenAt || canVouch(each)) return [];
    return status === 'current'
      ? `${cluster} was checked only in part, so some of its access or risks may be missing.`
      : `${cluster} was last read on ${formatTime(takenAt, timeZone)}, so access granted there since is missing.`;
  });
  const steps = [
    `Open ${name} in a spreadsheet.`,
    'Under Decision, write keep (still needed), revoke (to be removed) or except (risky, but to be accepted for a time).',
    'Under Reviewer, write your mail address on each row that you decide.',
    'Leave your own access, and that of your groups, to a colleague.',
    `Save it as "CSV UTF-8", and return it to ${returnTo}.`,
  ];
  return renderEmail(`${title}, ${formatCount(rows.length, 'row')} by ${due}`, title, [
    { kind: 'verdict', text: `Please decide on ${formatCount(rows.length, 'row')} in the attached sheet by ${due}.` },
    `Each row is one holder with one role, as of ${formatTime(asOf, timeZone)}: ${people} for people and ` +
      `${rows.length - people} for service accounts, ${formatCount(countRows(rows).grants, 'grant')} in all. ` +
      `Rows with a critical or high risk: ${grave.length}.`,
    list(doubts),
    under('What to do', list(steps)),
    'A decision changes nothing by itself. Remove what you revoke: a later snapshot will prove it. ' +
      'What you except needs an approved entry in the exception register.',
  ]);
}

export function refusalEmail(sheet: string, taken: number, reasons: string[]): EmailContent {
  const title = `Access review: ${sheet} needs correcting`;
  const more = reasons.length > MOST_REFUSALS ? [`And ${reasons.length - MOST_REFUSALS} more.`] : [];
  return renderEmail(title, title, [
    `Taken from it: ${formatCount(taken, 'decision')}. Correct what follows, and return the sheet again.`,
    list([...reasons.slice(0, MOST_REFUSALS), ...more]),
  ]);
}
