import { fits } from '../input/pattern.ts';
import { ACCESS_POLICIES } from './access-policies.ts';
import { groupBy } from './collections.ts';
import type { Grant } from './grants.ts';
import { ALL_RESOURCES, ALL_URLS } from './rules.ts';
import type { IamMapping, Snapshot } from './snapshot.ts';
import { implicitGroups, MASTERS, type Subject, subjectKind, toUsername, userSubject } from './subject.ts';

/** Stands for membership of system:masters, which no role or binding grants or can take away. */
export const MASTERS_ROLE = 'Group/system:masters';
const EVERYTHING = [ALL_RESOURCES, ALL_URLS];

export interface Mapping extends IamMapping {
  source: string;
}

/** aws-auth writes an ARN without its path, and ignores letter case. */
export function normalizeArn(arn: string): string {
  return arn.toLowerCase().replace(/\/.*\//, '/');
}

/** The mappings that the cluster's authentication mode honours. An access entry wins over aws-auth. */
export function mappingsInForce({ accessEntries, awsAuth = [] }: Snapshot): Mapping[] {
  const mode = accessEntries?.mode ?? 'CONFIG_MAP';
  const entries = mode === 'CONFIG_MAP' ? [] : (accessEntries?.entries ?? []);
  const taken = new Set(entries.map(({ arn }) => normalizeArn(arn)));
  const items = mode === 'API' ? [] : awsAuth.filter(({ arn }) => !taken.has(normalizeArn(arn)));
  return [
    ...entries.map((entry) => ({ ...entry, source: `AccessEntry/${entry.arn}` })),
    ...items.map((item) => ({ ...item, source: 'ConfigMap/aws-auth' })),
  ];
}

/** The users and groups, among those bound, that a mapping's principal can appear as. */
export function mappedSubjects({ arn, username, groups }: IamMapping, bound: Subject[]): Subject[] {
  const expand = (kind: 'user' | 'group', template: string): Subject[] => {
    const name = template.replaceAll('{{AccountID}}', arn.split(':')[4] ?? '');
    const pattern = name.replace(/\{\{\w+\}\}/g, '*');
    if (!pattern.includes('*')) return [kind === 'user' ? userSubject(name) : `group:${name}`];
    // The caller picks its own session name, but cannot put a colon in it.
    const colons = pattern.split(':').length;
    return bound.filter((subject) => {
      const candidate = toUsername(subject);
      const sameKind = (subjectKind(subject) === 'group') === (kind === 'group');
      return sameKind && fits(pattern, candidate) && (name.includes('*') || candidate.split(':').length === colons);
    });
  };
  return [...new Set([...expand('user', username), ...groups.flatMap((group) => expand('group', group))])];
}

function policyGrants(subject: Subject, { policies, source }: Mapping): Grant[] {
  return policies.flatMap(({ arn, namespaces }) => {
    const name = arn.slice(arn.lastIndexOf('/') + 1);
    const role = `AccessPolicy/${name}`;
    const known = ACCESS_POLICIES.get(name);
    return (namespaces ?? [null]).map((namespace): Grant => {
      const rules = known?.filter((each) => namespace === null || !each.nonResourceURLs) ?? [];
      const grant = { subject, role, namespace, rules, bindings: [], via: [{ role, binding: source }] };
      return known ? grant : { ...grant, doubt: 'unknown' };
    });
  });
}

/** What IAM principals hold: their access policies, and every grant of the users and groups they are mapped to. One may come up twice. */
export function iamGrants(snapshot: Snapshot, bound: Grant[]): Grant[] {
  const mappings = mappingsInForce(snapshot);
  if (mappings.length === 0) return [];
  const bySubject = groupBy(bound, (grant) => grant.subject);
  const subjects = [...bySubject.keys()];
  return mappings.flatMap((mapping) => {
    const subject: Subject = `iam:${mapping.arn}`;
    const borrowed = mappedSubjects(mapping, subjects).flatMap((through): Grant[] => {
      if (implicitGroups(subject).includes(through)) return [];
      if (through === MASTERS) {
        const via = [{ role: MASTERS_ROLE, binding: mapping.source, through }];
        return [{ subject, role: MASTERS_ROLE, namespace: null, rules: EVERYTHING, bindings: [], via }];
      }
      const grants = bySubject.get(through) ?? [];
      return grants.map((grant) => ({ ...grant, subject, via: grant.via.map((via) => ({ ...via, through })) }));
    });
    return [...policyGrants(subject, mapping), ...borrowed];
  });
}
