import type { Config } from '../config/config.ts';
import type { Message } from '../delivery/message.ts';
import { findTeam } from '../governance/owners.ts';
import { sha256 } from '../ledger/format.ts';
import { refusalEmail, sheetEmail } from './emails.ts';
import type { SheetOutcome } from './import.ts';
import type { ReturnedFile } from './returned.ts';
import { ownerSheets } from './sheet.ts';
import type { StartedReview } from './start.ts';

type Addressing = Pick<Config, 'teams' | 'reviews' | 'mail'>;

function coordinatorsOf({ reviews, mail }: Addressing): string[] {
  return reviews?.coordinators.length ? reviews.coordinators : (mail?.compliance ?? []);
}

/** A message for each owner, with only that owner's sheet. One that has nobody to go to goes to the coordinators. */
export function reviewMessages({ review, entry }: StartedReview, config: Addressing): Message[] {
  const coordinators = coordinatorsOf(config);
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

/** Tells the coordinators, once, what was refused of a sheet that came with nobody at a terminal. */
export function refusalMessages(file: ReturnedFile, outcome: SheetOutcome, config: Addressing): Message[] {
  const { sheet, recorded, replaced, unchanged, refused } = outcome;
  if (refused.length === 0) return [];
  const reasons = refused.map(({ message }) => message);
  const words = refusalEmail(sheet, recorded + replaced + unchanged, reasons);
  return [{ id: `review-refused-${sha256(file.bytes)}`, to: coordinatorsOf(config), ...words, attachments: [] }];
}
