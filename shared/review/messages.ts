import type { Config } from '../config/config.ts';
import type { Message } from '../delivery/message.ts';
import { list, under } from '../documents/blocks.ts';
import { type EmailContent, renderEmail } from '../documents/email.tsx';
import { findTeam } from '../governance/owners.ts';
import { formatTime } from '../input/dates.ts';
import { sha256 } from '../ledger/format.ts';
import { formatCount } from '../rbac/describe.ts';
import type { ReviewHeader } from '../records/review.ts';
import { canVouch, describeCoverageState } from '../timeline/coverage.ts';
import type { SheetOutcome } from './import.ts';
import { countRows } from './result.ts';
import type { ReturnedFile } from './returned.ts';
import { type OwnerSheet, ownerSheets } from './sheet.ts';
import type { StartedReview } from './start.ts';

const MOST_REFUSALS = 50;

/** It speaks of the owner's own rows and clusters only. */
function sheetEmail(review: ReviewHeader, { owner, name, rows }: OwnerSheet, returnTo: string): EmailContent {
  const { period, asOf, timeZone, due, coverage } = review;
  const title = `Access review of ${period}: ${owner ?? 'access that no team owns'}`;
  const people = rows.filter(({ holder }) => holder === 'people').length;
  const severe = rows.filter(({ risks }) => risks.some(({ severity }) => ['critical', 'high'].includes(severity)));
  const clusters = new Set(rows.flatMap(({ places }) => places.map(({ cluster }) => cluster)));
  const warnings = coverage.flatMap((each) => {
    const { cluster, status, takenAt } = each;
    if (!clusters.has(cluster) || !takenAt || canVouch(each)) return [];
    return status === 'current'
      ? `${cluster} was ${describeCoverageState(each)}, so some of its access or risks may be missing.`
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
      `Rows with a critical or high risk: ${severe.length}.`,
    list(warnings),
    under('What to do', list(steps)),
    'A decision changes nothing by itself. Remove what you revoke: a later snapshot will prove it. ' +
      'What you except needs an approved entry in the exception register.',
  ]);
}

type Addressing = Pick<Config, 'teams' | 'reviews' | 'mail'>;

function coordinatorAddresses({ reviews, mail }: Addressing): string[] {
  return reviews?.coordinators.length ? reviews.coordinators : (mail?.compliance ?? []);
}

/** A message for each owner, with only that owner's sheet. One that has nobody to go to goes to the coordinators. */
export function reviewMessages({ review, entry }: StartedReview, config: Addressing): Message[] {
  const coordinators = coordinatorAddresses(config);
  const returnTo = config.reviews?.returnTo ?? (coordinators.join(', ') || 'whoever runs the review');
  return ownerSheets(review).map((sheet) => {
    const own = (sheet.owner && findTeam(config.teams, sheet.owner)?.addresses) || [];
    return {
      id: sheet.name.replace(`review-${review.period}`, review.id).replace(/\.csv$/, ''),
      to: own.length > 0 ? own : coordinators,
      ...sheetEmail(review, sheet, returnTo),
      attachments: [{ name: sheet.name, bytes: Buffer.from(sheet.text) }],
      since: entry.recordedAt,
    };
  });
}

/** Tells the coordinators, once, what was refused of a sheet that was imported unattended. */
export function refusalMessages(file: ReturnedFile, outcome: SheetOutcome, config: Addressing): Message[] {
  const { sheet, recorded, replaced, unchanged, refused } = outcome;
  if (refused.length === 0) return [];
  const title = `Access review: ${sheet} needs correcting`;
  const reasons = refused.slice(0, MOST_REFUSALS).map(({ message }) => message);
  const more = refused.length > MOST_REFUSALS ? [`And ${refused.length - MOST_REFUSALS} more.`] : [];
  const content = renderEmail(title, title, [
    `Taken from it: ${formatCount(recorded + replaced + unchanged, 'decision')}. Correct what follows, and return the sheet again.`,
    list([...reasons, ...more]),
  ]);
  return [
    { id: `review-refused-${sha256(file.bytes)}`, to: coordinatorAddresses(config), ...content, attachments: [] },
  ];
}
