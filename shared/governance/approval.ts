import { CATALOGUE } from '../checks/catalogue.ts';
import { addressIn, findPerson } from '../identity/people.ts';
import { addToDay, parseSpan } from '../input/dates.ts';
import { fitsAny } from '../input/pattern.ts';
import { groupBy, memo } from '../rbac/collections.ts';
import { type Subject, subjectKind, subjectName } from '../rbac/subject.ts';
import { findTeam, ownerAddresses } from './owners.ts';
import type { Policy } from './policy.ts';
import type { Exception } from './register.ts';

/** One name for a person, whichever of their aliases is given. */
function identityOf({ checks: { roster } }: Policy, name: string): string {
  return addressIn(findPerson(roster, name)?.user ?? name);
}

/** The people behind a name in the register, which may be a team's. */
function peopleBehind(policy: Policy, name: string): string[] {
  return [name, ...ownerAddresses(policy.teams, name)].map((each) => identityOf(policy, each));
}

/** Whether this is the person's own access: under one of their names, or by the roster, through a group. */
export function isOwnAccess(policy: Policy, person: string, subject: Subject): boolean {
  const name = subjectName(subject);
  return peopleBehind(policy, person).some((identity) => {
    if (subjectKind(subject) === 'group')
      return findPerson(policy.checks.roster, identity)?.groups.includes(name) ?? false;
    return identityOf(policy, name) === identity;
  });
}

function isAddressOrTeam({ teams }: Policy, name: string): boolean {
  return /^[^\s@<>]+@[^\s@<>]+$/.test(name) || findTeam(teams, name) !== undefined;
}

function approverProblems(entry: Exception, policy: Policy): string[] {
  const owners = peopleBehind(policy, entry.owner);
  const distinct = new Set(entry.approvers.map((approver) => identityOf(policy, approver)));
  const strict = entry.checks.filter((check) => fitsAny(policy.exceptions.twoApprovers, check));
  return [
    ...entry.approvers.flatMap((approver) => {
      if (!isAddressOrTeam(policy, approver) && !findPerson(policy.checks.roster, approver)) {
        return `the approver "${approver}" is not an address, a team or a person in the roster`;
      }
      if (peopleBehind(policy, approver).some((each) => owners.includes(each)))
        return `the approver ${approver} is its owner`;
      return isOwnAccess(policy, approver, entry.subject as Subject)
        ? `the approver ${approver} holds this access`
        : [];
    }),
    ...(strict.length > 0 && distinct.size === 1 ? [`${strict.join(', ')} needs two approvers`] : []),
  ];
}

function termProblems({ approved, expires }: Exception, { exceptions: { maxTerm } }: Policy, today: string): string[] {
  if (!approved || !expires) return [];
  if (approved > today) return [`its approval date ${approved} is in the future`];
  if (expires < approved) return ['it expires before it was approved'];
  const latest = addToDay(approved, parseSpan(maxTerm));
  return expires > latest ? [`it expires more than ${maxTerm} after its approval; the latest is ${latest}`] : [];
}

const byId = new WeakMap<Exception[], Map<string, Exception[]>>();

/** Every reason why an entry is invalid. */
export function exceptionProblems(entry: Exception, policy: Policy, today: string): string[] {
  const first = memo(byId, policy.register, () => groupBy(policy.register, ({ id }) => id)).get(entry.id)?.[0];
  const ownerIsKnown = !entry.owner || isAddressOrTeam(policy, entry.owner);
  return [
    ...entry.problems,
    ...(first && first !== entry ? [`line ${first.line} has the same id`] : []),
    ...entry.checks.filter((check) => !CATALOGUE.has(check)).map((check) => `"${check}" is not a check`),
    ...(ownerIsKnown ? [] : [`the owner "${entry.owner}" is neither an address nor a team in the config`]),
    ...approverProblems(entry, policy),
    ...termProblems(entry, policy, today),
  ];
}

/** What should be looked at though the entry still holds. */
export function exceptionFlags({ owner, approvers }: Exception, { checks: { roster } }: Policy): string[] {
  const named = [['owner', owner], ...approvers.map((approver) => ['approver', approver])];
  return named.flatMap(([part, name = '']) => (findPerson(roster, name)?.left ? `its ${part} ${name} has left` : []));
}
