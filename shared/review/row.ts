import { hash } from 'node:crypto';
import type { Severity } from '../checks/finding.ts';
import { ALL_SERVICE_ACCOUNTS, type Subject, subjectKind } from '../rbac/subject.ts';

/** The grants of a row in one cluster. A null namespace is cluster-wide. */
export interface Place {
  clusterId: string;
  cluster: string;
  namespaces: (string | null)[];
}

export interface RowRisk {
  check: string;
  severity: Severity;
  /** The subject has full control by another role, which hides what this one allows from the checks. */
  byOtherRole: boolean;
}

/** What a reviewer decides on: one subject and role, across the clusters and namespaces of one owner. */
export interface ReviewRow {
  id: string;
  /** Null is unowned. */
  owner: string | null;
  holder: 'people' | 'serviceAccounts';
  subject: Subject;
  role: string;
  places: Place[];
  grants: number;
  allows: string;
  /** Worst first. */
  risks: RowRisk[];
  /** Who is known to act as the subject: a group's members, or the workloads that run as an account. */
  members: string[];
  exceptions: { id: string; expires: string; lapse: 'expired' | 'widened' | null }[];
}

export function holderKind(subject: Subject): ReviewRow['holder'] {
  const isAccount = subjectKind(subject) === 'serviceaccount' || `${subject}:`.startsWith(`${ALL_SERVICE_ACCOUNTS}:`);
  return isAccount ? 'serviceAccounts' : 'people';
}

const CONSONANTS = 'bcdfghjkmnpqrstv';

/** With no digit and no vowel, a spreadsheet can take it for neither a number nor a date, nor correct its spelling. */
function letters(parts: (string | null)[], length: number): string {
  const digits = [...hash('sha256', JSON.stringify(parts)).slice(0, length)];
  return digits.map((digit) => CONSONANTS[Number.parseInt(digit, 16)]).join('');
}

/** It rests on the ledger's head, so that two stores' reviews of one period are told apart. */
export function reviewId(period: string, head: string): string {
  return `review-${period}-${letters([head], 6)}`;
}

export function rowId(review: string, { owner, subject, role }: Pick<ReviewRow, 'owner' | 'subject' | 'role'>): string {
  return `row-${letters([review, owner, subject, role], 12)}`;
}
