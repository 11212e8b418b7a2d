import { countRows } from '../../governance/review-result.ts';
import { timeOf } from '../../input/dates.ts';
import { countOf } from '../../rbac/describe.ts';
import { heading, list, paragraph } from '../blocks.ts';
import { canVouch } from '../records/coverage.ts';
import type { OwnerSheet } from '../review/sheet.ts';
import type { ReviewHeader } from '../review/summary.ts';
import { type Letter, letter } from './letter.tsx';

const MOST_REFUSALS = 50;

/** It speaks of the owner's own rows and clusters only. */
export function sheetLetter(review: ReviewHeader, { owner, name, rows }: OwnerSheet, returnTo: string): Letter {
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
      : `${cluster} was last read on ${timeOf(takenAt, timeZone)}, so access granted there since is missing.`;
  });
  return letter(`${title}, ${countOf(rows.length, 'row')} by ${due}`, title, [
    { kind: 'verdict', text: `Please decide on ${countOf(rows.length, 'row')} in the attached sheet by ${due}.` },
    paragraph(
      `Each row is one holder with one role, as of ${timeOf(asOf, timeZone)}: ${people} for people and ` +
        `${rows.length - people} for service accounts, ${countOf(countRows(rows).grants, 'grant')} in all. ` +
        `Rows with a critical or high risk: ${grave.length}.`,
    ),
    ...list(doubts),
    heading('What to do'),
    ...list([
      `Open ${name} in a spreadsheet.`,
      'Under Decision, write keep (still needed), revoke (to be removed) or except (risky, but to be accepted for a time).',
      'Under Reviewer, write your mail address on each row that you decide.',
      'Leave your own access, and that of your groups, to a colleague.',
      `Save it as "CSV UTF-8", and return it to ${returnTo}.`,
    ]),
    paragraph(
      'A decision changes nothing by itself. Remove what you revoke: a later snapshot will prove it. ' +
        'What you except needs an approved entry in the exception register.',
    ),
  ]);
}

export function refusalLetter(sheet: string, taken: number, reasons: string[]): Letter {
  const title = `Access review: ${sheet} needs correcting`;
  const more = reasons.length > MOST_REFUSALS ? [`And ${reasons.length - MOST_REFUSALS} more.`] : [];
  return letter(title, title, [
    paragraph(`Taken from it: ${countOf(taken, 'decision')}. Correct what follows, and return the sheet again.`),
    ...list([...reasons.slice(0, MOST_REFUSALS), ...more]),
  ]);
}
