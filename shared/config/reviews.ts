import * as z from 'zod';
import { address, oneOrMore } from '../input/schema.ts';

export const reviews = z.strictObject({
  /** They get the sheet of what nobody owns, and that of a team with no address. */
  coordinators: oneOrMore(address).default([]),
  dueDays: z.int().min(1, 'write a number of days.').default(21),
  /** Where a filled sheet goes, in words for the owners. */
  returnTo: z.string().min(1).optional(),
});

export type ReviewSettings = z.output<typeof reviews>;

export const DEFAULT_REVIEW_SETTINGS: ReviewSettings = reviews.parse({});
