import { addToDay, formatTime, parseSpan, toDay } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import { type Subject, subjectName } from '../rbac/subject.ts';
import { approvalRules, approverProblems, departedParties, ownerProblems } from './approval.ts';
import type { Policy } from './policy.ts';

export interface TemporaryTerms {
  subjects: Subject[];
  owner: string;
  approver: string;
  expires: Date;
}

export function checkExpiry(expires: Date, { timeZone: zone, exceptions: { maxTerm } }: Policy, now: Date): void {
  if (expires <= now) throw new InputError(`The expiry, ${formatTime(expires, zone)}, has passed. Give a later one.`);
  const latest = addToDay(toDay(now, zone), parseSpan(maxTerm));
  if (toDay(expires, zone) > latest) {
    throw new InputError(
      `The expiry is more than ${maxTerm} away, which is the register's limit. The latest is ${latest}.`,
    );
  }
}

/** Temporary access is held to the register's rules on who may approve, and for how long. */
export function checkTerms(terms: TemporaryTerms, policy: Policy, now: Date): void {
  const [owner = '', approver = ''] = [terms.owner, terms.approver].map((name) =>
    name.trim().replace(/^(user|group):/i, ''),
  );
  if (owner === '' || approver === '') throw new InputError('The grant needs an owner and an approver.');
  checkExpiry(terms.expires, policy, now);
  const rules = approvalRules(policy);
  for (const subject of terms.subjects) {
    const parties = { subject, owner, approvers: [approver] };
    const isHolder = subjectName(subject).toLowerCase() === approver.toLowerCase();
    const [problem] = [
      ...(isHolder ? [`the approver ${approver} holds this access`] : []),
      // With no teams in the config, there is nothing to check an owner's name against.
      ...(policy.teams.length > 0 ? ownerProblems(parties, rules) : []),
      ...approverProblems(parties, rules),
      ...departedParties(parties, rules),
    ];
    if (problem) throw new InputError(`The grant to ${subject} would be invalid: ${problem}.`);
  }
}
