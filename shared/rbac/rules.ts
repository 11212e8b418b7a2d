import { groupBy, memo, sortedSet } from './collections.ts';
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
export const VERBS = new Set([
  ...READ,
  ...WRITE,
  ...DELETE,
  'approve',
  'attest',
  'bind',
  'escalate',
  'impersonate',
  'proxy',
  'sign',
  'use',
]);

/** A rule from lists written with spaces. The core group is the empty string, so `' apps'` is core and apps. */
export function rule(verbs: string[], apiGroups: string, resources: string, resourceNames?: string[]): Rule {
  const made = { verbs, apiGroups: apiGroups.split(' '), resources: resources.split(' ') };
  return resourceNames ? { ...made, resourceNames } : made;
}

const sets = new WeakMap<string[], Set<string>>();

function has(values: string[], value: string): boolean {
  return values.length < 16 ? values.includes(value) : memo(sets, values, () => new Set(values)).has(value);
}

function urlPrefix(url: string): string {
  let end = url.length;
  while (url[end - 1] === '*') end--;
  return url.slice(0, end);
}

/**
 * The one place where a rule meets a value; it follows pkg/apis/rbac/v1/evaluation_helpers.go in Kubernetes.
 * The value may be a wildcard itself, which only as wide a wildcard matches.
 */
function matches(owner: Rule, field: Field, value: string): boolean {
  const owned = owner[field];
  if (!owned) return field === 'resourceNames';
  if (has(owned, value)) return true;
  if (field === 'resourceNames') return false;
  if (field === 'nonResourceURLs') return owned.some((url) => url.endsWith('*') && value.startsWith(urlPrefix(url)));
  if (has(owned, '*')) return true;
  const slash = field === 'resources' ? value.indexOf('/') : -1;
  return slash >= 0 && slash < value.length - 1 && has(owned, `*${value.slice(slash)}`);
}

export function allows(owner: Rule, request: Request): boolean {
  if (!matches(owner, 'verbs', request.verb)) return false;
  if ('path' in request) return matches(owner, 'nonResourceURLs', request.path);
  return (
    matches(owner, 'apiGroups', request.group) &&
    matches(owner, 'resources', request.resource) &&
    matches(owner, 'resourceNames', request.name)
  );
}

// Verbs come last, so that what is left over reads as "these verbs on those resources".
const RESOURCE_FIELDS: Field[] = ['apiGroups', 'resources', 'resourceNames', 'verbs'];
const URL_FIELDS: Field[] = ['nonResourceURLs', 'verbs'];
const FIELDS: Field[] = [...RESOURCE_FIELDS, 'nonResourceURLs'];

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
    for (const [index, owner] of owners.entries()) if (matches(owner, field, value)) signature += `${index},`;
    return signature;
  });
  const pieces = [...alike.values()].flatMap((group) => {
    const matching = owners.filter((owner) => matches(owner, field, group[0]));
    return uncovered(wanted, matching, rest).map((piece) => ({ group, piece }));
  });
  return [...groupBy(pieces, ({ piece }) => JSON.stringify(piece)).values()].map((same) => ({
    ...same[0].piece,
    [field]: same.flatMap(({ group }) => group).sort(),
  }));
}

const keys = new WeakMap<Rule[], string>();

/** Equal keys mean equal rules. Unequal keys may still mean the same. */
export function keyOf(rules: Rule[]): string {
  return memo(keys, rules, () => JSON.stringify(rules));
}

function sameValues(a: string[] = [], b: string[] = []): boolean {
  return a.length === b.length && a.every((value, index) => value === b[index]);
}

/** Whether two lists are written alike, which is much cheaper to find than whether they mean the same. */
export function identical(a: Rule[], b: Rule[]): boolean {
  const same = (one: Rule, other = one): boolean => FIELDS.every((field) => sameValues(one[field], other[field]));
  return a === b || (a.length === b.length && a.every((each, index) => same(each, b[index])));
}

/** What the rules allow and the owners do not. */
export function subtract(rules: Rule[], owners: Rule[]): Rule[] {
  // An edit to a long role leaves most of its rules as they were.
  const owned = owners.length > 50 ? new Set(owners.map((owner) => JSON.stringify(owner))) : undefined;
  const left = rules.flatMap((each) => {
    if (owned?.has(JSON.stringify(each))) return [];
    const meeting = owners.filter((owner) => meets(owner, each));
    return meeting.length > 0 ? (uncovered(each, meeting, fieldsOf(each)) as Rule[]) : each;
  });
  return merge(left);
}

function isCovered(wanted: Rule, owners: Rule[]): boolean {
  const fields = fieldsOf(wanted);
  // Most answers are no because of one value that no owner has, which is far cheaper to find.
  const stray = fields.some((field) =>
    wanted[field]?.some((value) => !owners.some((owner) => matches(owner, field, value))),
  );
  return !stray && uncovered(wanted, owners, fields).length === 0;
}

export function covers(owners: Rule[], rules: Rule[]): boolean {
  return owners === rules || rules.every((each) => isCovered(each, owners));
}

export function equivalent(a: Rule[], b: Rule[]): boolean {
  return identical(a, b) || (subtract(a, b).length === 0 && subtract(b, a).length === 0);
}

/** Equivalent rules have the same outline, so only those that share one need to be compared. */
export function outlineOf(rules: Rule[]): string {
  const outline = (['apiGroups', 'resources', 'verbs'] as const).map((field) => {
    const values = sortedSet(rules.flatMap((each) => each[field] ?? []));
    return values.some((value) => value.startsWith('*')) ? '*' : values;
  });
  return JSON.stringify(outline);
}

function overlaps(a: Rule, b: Rule, field: Field): boolean {
  const ours = a[field];
  const theirs = b[field];
  if (!ours || !theirs) return field === 'resourceNames';
  for (const value of ours) if (matches(b, field, value)) return true;
  for (const value of theirs) if (matches(a, field, value)) return true;
  return false;
}

function meets(rule: Rule, question: Rule): boolean {
  return fieldsOf(question).every((field) => overlaps(rule, question, field));
}

function common(a: Rule, b: Rule, field: Field): string[] {
  const values = a[field]?.filter((value) => matches(b, field, value)) ?? [];
  for (const value of b[field] ?? []) if (matches(a, field, value)) values.push(value);
  return sortedSet(values);
}

/** What both the rules and the question allow. */
export function intersect(rules: Rule[], question: Rule): Rule[] {
  const fields = fieldsOf(question);
  const found: Rule[] = [];
  for (const each of rules) {
    if (!meets(each, question)) continue;
    const both: Rule = { verbs: [] };
    for (const field of fields) if (each[field] || question[field]) both[field] = common(each, question, field);
    found.push(both);
  }
  return found;
}

/** Returns a look-up of the lists of rules that can have anything in common with a question, by their resources. */
export function indexByResource(lists: Iterable<Rule[]>): (question: Rule) => Rule[][] {
  const byResource = new Map<string, Rule[][]>();
  for (const list of lists) {
    for (const resource of new Set(list.flatMap((each) => each.resources ?? [])))
      memo(byResource, resource, () => []).push(list);
  }
  return (question) =>
    [...byResource].flatMap(([resource, found]) =>
      overlaps({ verbs: [], resources: [resource] }, question, 'resources') ? found : [],
    );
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
