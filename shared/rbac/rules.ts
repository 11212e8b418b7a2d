import { addTo, groupBy, memo, sortedSet } from './collections.ts';
import type { Rule } from './snapshot.ts';

/** What a caller asks for. `resource` carries its subresource, as in `pods/exec`. No namespace means cluster-wide. */
export type Request =
  | { verb: string; group: string; resource: string; name: string; namespace: string | null }
  | { verb: string; path: string };

type Field = keyof Rule;

export const ALL_RESOURCES: Rule = { verbs: ['*'], apiGroups: ['*'], resources: ['*'] };
export const ALL_URLS: Rule = { verbs: ['*'], nonResourceURLs: ['*'] };
export const READ = ['get', 'list', 'watch'];
export const WRITE = ['create', 'update', 'patch'];
export const DELETE = ['delete', 'deletecollection'];
export const CHANGE = [...WRITE, ...DELETE];
const SPECIAL_VERBS = ['approve', 'attest', 'bind', 'escalate', 'impersonate', 'proxy', 'sign', 'use'];
export const VERBS = new Set([...READ, ...CHANGE, ...SPECIAL_VERBS]);

/** A rule from lists written with spaces. The core group is the empty string, so `' apps'` is core and apps. */
export function rule(verbs: string[], apiGroups: string, resources: string, resourceNames?: string[]): Rule {
  const made = { verbs, apiGroups: apiGroups.split(' '), resources: resources.split(' ') };
  return resourceNames ? { ...made, resourceNames } : made;
}

// The functions that run for every value use plain loops: one that holds a closure allocates on each call.

const sets = new WeakMap<string[], Set<string>>();

function setOf(values: string[]): Set<string> {
  return memo(sets, values, () => new Set(values));
}

function has(values: string[], value: string): boolean {
  return values.length < 16 ? values.includes(value) : setOf(values).has(value);
}

function urlPrefix(url: string): string {
  let end = url.length;
  while (url[end - 1] === '*') end--;
  return url.slice(0, end);
}

function underPrefix(urls: string[], path: string): boolean {
  return urls.some((url) => url.endsWith('*') && path.startsWith(urlPrefix(url)));
}

/**
 * The one place where a rule's list meets a value; it follows pkg/apis/rbac/v1/evaluation_helpers.go in Kubernetes.
 * The value may be a wildcard itself, which only as wide a wildcard matches.
 */
function matches(owned: string[] | undefined, field: Field, value: string): boolean {
  if (!owned) return field === 'resourceNames';
  if (has(owned, value)) return true;
  if (field === 'resourceNames') return false;
  if (field === 'nonResourceURLs') return underPrefix(owned, value);
  if (has(owned, '*')) return true;
  const slash = field === 'resources' ? value.indexOf('/') : -1;
  return slash >= 0 && slash < value.length - 1 && has(owned, `*${value.slice(slash)}`);
}

export function allows(owner: Rule, request: Request): boolean {
  if (!matches(owner.verbs, 'verbs', request.verb)) return false;
  if ('path' in request) return matches(owner.nonResourceURLs, 'nonResourceURLs', request.path);
  return (
    matches(owner.apiGroups, 'apiGroups', request.group) &&
    matches(owner.resources, 'resources', request.resource) &&
    matches(owner.resourceNames, 'resourceNames', request.name)
  );
}

// Verbs come last, so that what is left over reads as "these verbs on those resources".
const RESOURCE_FIELDS: Field[] = ['apiGroups', 'resources', 'resourceNames', 'verbs'];
const URL_FIELDS: Field[] = ['nonResourceURLs', 'verbs'];

function fieldsOf(of: Rule): Field[] {
  return of.nonResourceURLs ? URL_FIELDS : RESOURCE_FIELDS;
}

/**
 * A rule is a product of lists, which can run to millions, so it is never multiplied out. The values of one field are
 * grouped by which owners match them, and each group goes on to the next field with only those owners.
 */
function uncovered(wanted: Rule, owners: Rule[], [field, ...rest]: Field[]): Partial<Rule>[] {
  if (!field) return owners.length > 0 ? [] : [{}];
  const values = wanted[field];
  if (!values) {
    if (field !== 'resourceNames') return [];
    const unnamed = owners.filter((owner) => !owner.resourceNames);
    return uncovered(wanted, unnamed, rest);
  }
  const alike = groupBy(values, (value) => {
    let signature = '';
    for (const [index, owner] of owners.entries()) if (matches(owner[field], field, value)) signature += `${index},`;
    return signature;
  });
  const pieces = [...alike.values()].flatMap((group) => {
    const matching = owners.filter((owner) => matches(owner[field], field, group[0]));
    return uncovered(wanted, matching, rest).map((piece) => ({ group, piece }));
  });
  return [...groupBy(pieces, ({ piece }) => JSON.stringify(piece)).values()].map((same) => ({
    ...same[0].piece,
    [field]: same.flatMap(({ group }) => group).sort(),
  }));
}

const keys = new WeakMap<Rule[], string>();

/** Equal keys mean equal rules. Unequal keys may still mean the same. */
export function rulesKey(rules: Rule[]): string {
  return memo(keys, rules, () => JSON.stringify(rules));
}

export function sameValues(a: string[] | undefined, b: string[] | undefined): boolean {
  if (!a || !b || a.length !== b.length) return a === b;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

function sameRule(a: Rule, b = a): boolean {
  return (
    sameValues(a.verbs, b.verbs) &&
    sameValues(a.resources, b.resources) &&
    sameValues(a.apiGroups, b.apiGroups) &&
    sameValues(a.resourceNames, b.resourceNames) &&
    sameValues(a.nonResourceURLs, b.nonResourceURLs)
  );
}

/** Whether two lists are written alike, which is much cheaper to find than whether they mean the same. */
export function identical(a: Rule[], b: Rule[]): boolean {
  return a === b || (a.length === b.length && a.every((each, index) => sameRule(each, b[index])));
}

/** What the rules allow and the owners do not. */
export function subtract(rules: Rule[], owners: Rule[]): Rule[] {
  // An edit to a long role leaves most of its rules as they were.
  const owned =
    owners.length > 50 && rules.length > 1 ? new Set(owners.map((owner) => JSON.stringify(owner))) : undefined;
  const left = rules.flatMap((each) => {
    if (owned?.has(JSON.stringify(each))) return [];
    const meeting = owners.filter((owner) => meets(owner, each));
    return meeting.length > 0 ? (uncovered(each, meeting, fieldsOf(each)) as Rule[]) : each;
  });
  return merge(left);
}

function coversAlone(owner: Rule, wanted: Rule): boolean {
  return fieldsOf(wanted).every(
    (field) => wanted[field]?.every((value) => matches(owner[field], field, value)) ?? !owner[field],
  );
}

function isCovered(wanted: Rule, owners: Rule[]): boolean {
  const meeting = owners.filter((owner) => meets(owner, wanted));
  if (meeting.some((owner) => coversAlone(owner, wanted))) return true;
  return meeting.length !== 1 && uncovered(wanted, meeting, fieldsOf(wanted)).length === 0;
}

export function covers(owners: Rule[], rules: Rule[]): boolean {
  return owners === rules || rules.every((each) => isCovered(each, owners));
}

export function equivalent(a: Rule[], b: Rule[]): boolean {
  return identical(a, b) || (subtract(a, b).length === 0 && subtract(b, a).length === 0);
}

/** Equivalent rules have the same outline, so only those that share one need to be compared. */
export function rulesOutline(rules: Rule[]): string {
  const outline = (['apiGroups', 'resources', 'verbs'] as const).map((field) => {
    const values = sortedSet(rules.flatMap((each) => each[field] ?? []));
    return values.some((value) => value.startsWith('*')) ? '*' : values;
  });
  return JSON.stringify(outline);
}

function matchesAny(owned: string[], field: Field, values: string[]): boolean {
  for (let index = 0; index < values.length; index++) if (matches(owned, field, values[index] as string)) return true;
  return false;
}

function overlap(a: string[] | undefined, b: string[] | undefined, field: Field): boolean {
  return a && b ? matchesAny(a, field, b) || matchesAny(b, field, a) : field === 'resourceNames';
}

function meets(a: Rule, b: Rule): boolean {
  const sameTarget = b.nonResourceURLs
    ? overlap(a.nonResourceURLs, b.nonResourceURLs, 'nonResourceURLs')
    : overlap(a.apiGroups, b.apiGroups, 'apiGroups') &&
      overlap(a.resources, b.resources, 'resources') &&
      overlap(a.resourceNames, b.resourceNames, 'resourceNames');
  return sameTarget && overlap(a.verbs, b.verbs, 'verbs');
}

function common(a: string[] | undefined, b: string[] | undefined, field: Field): string[] {
  const values = a?.filter((value) => matches(b, field, value)) ?? [];
  for (const value of b ?? []) if (matches(a, field, value) && !(a && has(a, value))) values.push(value);
  return sortedSet(values);
}

/** What both the rules and the question allow. */
export function intersect(rules: Rule[], question: Rule): Rule[] {
  const found: Rule[] = [];
  for (const each of rules) {
    if (!meets(each, question)) continue;
    const both: Rule = { verbs: [] };
    for (const field of fieldsOf(question))
      if (each[field] || question[field]) both[field] = common(each[field], question[field], field);
    found.push(both);
  }
  return found;
}

/** Returns a look-up of the lists of rules that can have anything in common with some questions, by their resources. */
export function indexByResource(lists: Iterable<Rule[]>): (questions: Rule[]) => Rule[][] {
  const byResource = new Map<string, Rule[][]>();
  for (const list of lists) {
    for (const { resources = [] } of list) for (const resource of resources) addTo(byResource, resource, list);
  }
  return (questions) => {
    const asked = questions.flatMap(({ resources = [] }) => resources);
    const found = new Set<Rule[]>();
    byResource.forEach((naming, resource) => {
      if (overlap([resource], asked, 'resources')) for (const list of naming) found.add(list);
    });
    return [...found];
  };
}

/** The same access in fewer rules: those that differ only in their verbs become one. */
export function merge(rules: Rule[]): Rule[] {
  if (rules.length < 2) return rules;
  const targets = groupBy(rules, (each) =>
    JSON.stringify([each.apiGroups, each.resources, each.resourceNames, each.nonResourceURLs]),
  );
  return [...targets.values()].map((same) =>
    same.length === 1 ? same[0] : { ...same[0], verbs: sortedSet(same.flatMap((each) => each.verbs)) },
  );
}
