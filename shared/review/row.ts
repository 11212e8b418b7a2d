import { hash } from 'node:crypto';
import { ALL_SERVICE_ACCOUNTS, type Subject, subjectKind } from '../rbac/subject.ts';
import type { ReviewRow } from '../records/review.ts';

export function holderKind(subject: Subject): ReviewRow['holder'] {
  const isAccount = subjectKind(subject) === 'serviceaccount' || `${subject}:`.startsWith(`${ALL_SERVICE_ACCOUNTS}:`);
  return isAccount ? 'serviceAccounts' : 'people';
}

const CONSONANTS = 'bcdfghjkmnpqrstv';

/** With no digit and no vowel, a spreadsheet can take it for neither a number nor a date, nor correct its spelling. */
function consonantHash(parts: (string | null)[], length: number): string {
  const digits = [...hash('sha256', JSON.stringify(parts)).slice(0, length)];
  return digits.map((digit) => CONSONANTS[Number.parseInt(digit, 16)]).join('');
}

/** The ledger's head goes into it, so that two stores' reviews of one period are told apart. */
export function reviewId(period: string, head: string): string {
  return `review-${period}-${consonantHash([head], 6)}`;
}

export function rowId(review: string, { owner, subject, role }: Pick<ReviewRow, 'owner' | 'subject' | 'role'>): string {
  return `row-${consonantHash([review, owner, subject, role], 12)}`;
}
