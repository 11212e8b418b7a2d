import { addToDay, dayOf, parseSpan, timeOf } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import type { Subject } from '../rbac/subject.ts';
import { flagsOf, problemsOf } from './approval.ts';
import type { Policy } from './policy.ts';
import type { Exception } from './register.ts';

export interface TemporaryTerms {
  subjects: Subject[];
  owner: string;
  approver: string;
  expires: Date;
}

export function checkExpiry(expires: Date, { timeZone: zone, exceptions: { maxTerm } }: Policy, now: Date): void {
  if (expires <= now) throw new InputError(`The expiry, ${timeOf(expires, zone)}, has passed. Give a later one.`);
  const latest = addToDay(dayOf(now, zone), parseSpan(maxTerm));
  if (dayOf(expires, zone) > latest) {
    throw new InputError(
      `The expiry is more than ${maxTerm} away, which is the register's limit. The latest is ${latest}.`,
    );
  }
}

/** Temporary access is held to the register's rules on who may approve, and for how long. */
export function checkTerms({ subjects, owner, approver, expires }: TemporaryTerms, policy: Policy, now: Date): void {
  const zone = policy.timeZone;
  if (owner === '' || approver === '') throw new InputError('The grant needs an owner and an approver.');
  checkExpiry(expires, policy, now);
  const today = dayOf(now, zone);
  const blank = { id: '', line: 0, clusters: [], namespaces: [], checks: [], reason: '', ticket: '', problems: [] };
  for (const subject of subjects) {
    const entry: Exception = {
      ...blank,
      subject,
      owner,
      approvers: [approver],
      approved: today,
      expires: dayOf(expires, zone),
    };
    const [problem] = [...problemsOf(entry, { ...policy, register: [] }, today), ...flagsOf(entry, policy)];
    if (problem) throw new InputError(`The grant to ${subject} would be invalid: ${problem}.`);
  }
}
