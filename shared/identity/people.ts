import { addTo, memo, sortedSet } from '../rbac/collections.ts';
import { normalizeArn } from '../rbac/iam.ts';
import type { Group } from '../rbac/snapshot.ts';
import { type Subject, subjectKind, subjectName, userSubject } from '../rbac/subject.ts';

/** A row of the roster. */
export interface Person {
  user: string;
  /** Other user names, addresses and IAM ARNs of the same person. */
  aliases: string[];
  groups: string[];
  team?: string;
  left?: true;
  /** When they last moved to another team. */
  moved?: string;
}

const indexes = new WeakMap<Person[], Map<string, Person>>();

function fold(name: string): string {
  return name.startsWith('arn:') ? normalizeArn(name) : name.toLowerCase();
}

/** An address without the prefix that an API server may give it, as in oidc:ana@example.com or ISSUER#ana@example.com. */
export function addressIn(name: string): string {
  return (/[:#/]([^:#/@]+@[^:#/@]+)$/.exec(name.slice(-320))?.[1] ?? name).toLowerCase();
}

/** Identity providers ignore letter case in addresses, so a roster does too. */
export function findPerson(roster: Person[] | null, name: string): Person | undefined {
  if (!roster) return undefined;
  const index = memo(
    indexes,
    roster,
    () => new Map(roster.flatMap((person) => [person.user, ...person.aliases].map((each) => [fold(each), person]))),
  );
  return index.get(fold(name)) ?? index.get(addressIn(name));
}

export function personBehind(roster: Person[] | null, subject: Subject): Person | undefined {
  return ['user', 'iam'].includes(subjectKind(subject)) ? findPerson(roster, subjectName(subject)) : undefined;
}

/** The members of every group that the roster or OpenShift's Group objects know of. */
export function membership(roster: Person[] | null, groups: Group[] = []): Map<Subject, Subject[]> {
  const members = new Map<Subject, Subject[]>();
  for (const { name, users } of groups) members.set(`group:${name}`, users.map(userSubject));
  for (const person of roster ?? [])
    for (const group of person.groups) addTo(members, `group:${group}`, userSubject(person.user));
  return new Map([...members].map(([group, users]) => [group, sortedSet(users)]));
}
