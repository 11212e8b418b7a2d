import { CATALOGUE } from '../checks/catalogue.ts';
import { type Identities, resolveIdentities } from '../identity/identities.ts';
import { addToDay, formatTime, parseSpan, toDay } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import { fitsAny } from '../input/pattern.ts';
import { type Subject, subjectKind, subjectName } from '../rbac/subject.ts';
import { findTeam, ownerAddresses, type Team } from './owners.ts';
import type { Policy } from './policy.ts';
import type { Exception } from './register.ts';

/** What decides who may own and approve access. */
export interface ApprovalRules {
  teams: Team[];
  identities: Identities;
}

/** Who holds some access, who answers for it and who approved it. Exceptions and temporary grants both have these. */
type Parties = Pick<Exception, 'subject' | 'owner' | 'approvers'>;

export function approvalRules({ teams, checks }: Policy): ApprovalRules {
  return { teams, identities: resolveIdentities(checks.roster) };
}

/** A name in the register may be a team's, which stands for each of its addresses too. */
function withAddresses({ teams }: ApprovalRules, name: string): string[] {
  return [name, ...ownerAddresses(teams, name)];
}

/** Whether this is the person's own access: under one of their names, or by the roster, through a group. */
export function isOwnAccess(rules: ApprovalRules, person: string, subject: Subject): boolean {
  const { groupsOf, isSamePerson } = rules.identities;
  return withAddresses(rules, person).some((name) =>
    subjectKind(subject) === 'group'
      ? groupsOf(`user:${name}`).includes(subject)
      : isSamePerson(name, subjectName(subject)),
  );
}

function isAddressOrTeam({ teams }: ApprovalRules, name: string): boolean {
  return /^[^\s@<>]+@[^\s@<>]+$/.test(name) || findTeam(teams, name) !== undefined;
}

function ownerProblems({ owner }: Parties, rules: ApprovalRules): string[] {
  return !owner || isAddressOrTeam(rules, owner)
    ? []
    : [`the owner "${owner}" is neither an address nor a team in the config`];
}

function approverProblems({ subject, owner, approvers }: Parties, rules: ApprovalRules): string[] {
  const { findPerson, isSamePerson } = rules.identities;
  const owners = withAddresses(rules, owner);
  return approvers.flatMap((approver) => {
    if (withAddresses(rules, approver).some((name) => owners.some((other) => isSamePerson(name, other))))
      return `the approver ${approver} is its owner`;
    if (!isAddressOrTeam(rules, approver) && !findPerson(approver))
      return `the approver "${approver}" is not an address, a team or a person in the roster`;
    return isOwnAccess(rules, approver, subject as Subject) ? `the approver ${approver} holds this access` : [];
  });
}

/** An owner or approver who has left. An exception still holds, and is flagged. */
export function departedParties({ owner, approvers }: Parties, { identities }: ApprovalRules): string[] {
  const hasLeft = (name: string): boolean => identities.findPerson(name)?.left === true;
  const departed = approvers.filter(hasLeft).map((name) => `its approver ${name} has left`);
  return hasLeft(owner) ? [`its owner ${owner} has left`, ...departed] : departed;
}

function termProblems({ approved, expires }: Exception, maxTerm: string): string[] {
  if (!approved || !expires) return [];

  if (expires < approved) return ['it expires before it was approved'];
  const latest = addToDay(approved, parseSpan(maxTerm));
  return expires > latest ? [`it expires more than ${maxTerm} after its approval; the latest is ${latest}`] : [];
}

/** Every reason why an entry is invalid by itself, on any day and whatever else the register holds. */
export function exceptionProblems(
  entry: Exception,
  { maxTerm, twoApprovers }: Policy['exceptions'],
  rules: ApprovalRules,
): string[] {
  const [first] = entry.approvers;
  const hasOneApprover = first && entry.approvers.every((other) => rules.identities.isSamePerson(first, other));
  const strict = hasOneApprover ? entry.checks.filter((check) => fitsAny(twoApprovers, check)) : [];
  return [
    ...entry.problems,
    ...entry.checks.filter((check) => !CATALOGUE.has(check)).map((check) => `"${check}" is not a check`),
    ...ownerProblems(entry, rules),
    ...approverProblems(entry, rules),
    ...(strict.length > 0 ? [`${strict.join(', ')} needs two approvers`] : []),
    ...termProblems(entry, maxTerm),
  ];
}

type TemporaryApproval = { subjects: Subject[]; owner: string; approver: string; expires: Date };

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
export function checkTemporaryGrant(grant: TemporaryApproval, policy: Policy, now: Date): void {
  const [owner = '', approver = ''] = [grant.owner, grant.approver].map((name) =>
    name.trim().replace(/^(user|group):/i, ''),
  );
  if (owner === '' || approver === '') throw new InputError('The grant needs an owner and an approver.');
  checkExpiry(grant.expires, policy, now);
  const rules = approvalRules(policy);
  for (const subject of grant.subjects) {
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
