import { addToDay, dayOf, parseSpan, timeOf } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import { nameOf, type Subject } from '../rbac/subject.ts';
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
export function checkTerms(terms: TemporaryTerms, policy: Policy, now: Date): void {
  const [owner = '', approver = ''] = [terms.owner, terms.approver].map((name) =>
    name.trim().replace(/^(user|group):/i, ''),
  );
  if (owner === '' || approver === '') throw new InputError('The grant needs an owner and an approver.');
  checkExpiry(terms.expires, policy, now);
  // With no teams in the config, there is nothing to check an owner's name against.
  const anyTeam = { name: owner, addresses: [], clusters: [], namespaces: [], subjects: [] };
  const rules = { ...policy, register: [], teams: policy.teams.length > 0 ? policy.teams : [anyTeam] };
  const blank = {
    id: '',
    line: 0,
    clusters: [],
    namespaces: [],
    checks: [],
    approved: '',
    expires: '',
    reason: '',
    ticket: '',
    problems: [],
  };
  for (const subject of terms.subjects) {
    const entry: Exception = { ...blank, subject, owner, approvers: [approver] };
    const isHolder = nameOf(subject).toLowerCase() === approver.toLowerCase();
    const [problem] = [
      ...(isHolder ? [`the approver ${approver} holds this access`] : []),
      ...problemsOf(entry, rules, dayOf(now, policy.timeZone)),
      ...flagsOf(entry, rules),
    ];
    if (problem) throw new InputError(`The grant to ${subject} would be invalid: ${problem}.`);
  }
}
