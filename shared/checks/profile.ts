import { addTo } from '../rbac/collections.ts';
import { type Grant, grantsHeldBy, heldThrough, type Via } from '../rbac/grants.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { type Subject, subjectKind } from '../rbac/subject.ts';
import { CLUSTER_ADMIN } from './admin.ts';
import type { CheckInfo } from './check.ts';
import type { IndexedCluster } from './cluster.ts';
import { RBAC_BIND, RBAC_ESCALATE, RBAC_WRITE } from './control-plane.ts';
import { toFinding } from './evidence.ts';
import type { Finding } from './finding.ts';
import { runCheck } from './permission.ts';
import { defaultRules } from './stock.ts';

export const CLUSTER_MISMATCH: CheckInfo = {
  id: 'cluster-mismatch',
  title: 'Read-only in one cluster, administrator in another',
  severity: 'high',
  consequence: 'Someone trusted only to look in one place has control in another, which is often an oversight.',
  fix: 'Decide which level is meant, and bind the same role template in clusters of the same kind.',
};

/** All that the checks across the fleet need to know of one cluster. */
export interface Profile {
  readOnly: Subject[];
  /** The finding that each administrator gets if it is read-only elsewhere. */
  administrators: Finding[];
  /** The custom roles that are bound. */
  roles: { name: string; rules: Rule[]; holders: [Subject, string | null, Via[]][] }[];
}

/** For each user, group and IAM principal, the bound subjects that apply to it: itself and its groups. */
function boundNames({ access, identities: { members } }: IndexedCluster): Map<Subject, Subject[]> {
  const names = new Map<Subject, Subject[]>();
  for (const bound of access.bySubject.keys()) {
    if (subjectKind(bound) === 'serviceaccount') continue;
    for (const holder of [bound, ...(members.get(bound) ?? [])]) addTo(names, holder, bound);
  }
  return names;
}

function customRoles({ access }: IndexedCluster): Profile['roles'] {
  const custom = access.grants.filter((grant) => grant.bindings.length > 0 && !grant.doubt && !defaultRules(grant));
  const byRole = Map.groupBy(custom, ({ role, namespace }) =>
    role.startsWith('Role/') ? `${namespace}/${role}` : role,
  );
  return [...byRole].map(([name, grants]) => ({
    name,
    // Non-resource URLs are left out, since a ClusterRoleBinding grants them and a RoleBinding does not.
    rules: grants[0].rules.filter((rule) => !rule.nonResourceURLs),
    holders: grants.map(({ subject, namespace, via }) => [subject, namespace, via]),
  }));
}

export function buildProfile(cluster: IndexedCluster): Profile {
  const strong = [CLUSTER_ADMIN, RBAC_BIND, RBAC_ESCALATE, RBAC_WRITE].flatMap((check) => runCheck(cluster, check));
  const controlling = new Set(strong.flatMap((hit) => (hit.namespace === null ? hit.grants : [])));
  const profile: Profile = { readOnly: [], administrators: [], roles: customRoles(cluster) };
  for (const [subject, names] of boundNames(cluster)) {
    const held = names.flatMap((name) => grantsHeldBy(cluster.access, name));
    if (held.some(({ rules }) => rules.length > 0) && held.every(cluster.isReadOnly)) profile.readOnly.push(subject);
    const grants = held.flatMap((grant): Grant | [] => (controlling.has(grant) ? heldThrough(subject, grant) : []));
    if (grants.length > 0)
      profile.administrators.push(toFinding(cluster, CLUSTER_MISMATCH, { subject, namespace: null, grants }));
  }
  return profile;
}
