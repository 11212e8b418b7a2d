import { identical, sameValues } from './rules.ts';
import { type Binding, type Role, roleName, type Snapshot } from './snapshot.ts';
import { MASTERS } from './subject.ts';

function same(a: unknown, b: unknown): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

function sameRole(a: Role, b: Role): boolean {
  return a.name === b.name && identical(a.rules, b.rules);
}

function sameBinding(a: Binding, b: Binding): boolean {
  return (
    a.role === b.role &&
    a.created === b.created &&
    sameValues(a.subjects, b.subjects) &&
    same(a.labels, b.labels) &&
    same(a.annotations, b.annotations)
  );
}

/** The keys under which two lists, each in its stored order, hold different things. */
function differing<T, K>(before: T[], after: T[], getKey: (item: T) => K, alike: (a: T, b: T) => boolean): Set<K> {
  const [earlier, later] = [Map.groupBy(before, getKey), Map.groupBy(after, getKey)];
  const differs = (key: K): boolean => {
    const [a = [], b = []] = [earlier.get(key), later.get(key)];
    return a.length !== b.length || a.some((item, index) => !alike(item, b[index] as T));
  };
  return new Set([...earlier.keys(), ...later.keys()].filter(differs));
}

/**
 * Drops from two snapshots the namespaces whose roles and bindings have not changed. A diff of what is left finds the
 * same changes as one of the whole, in time proportional to the change.
 */
export function narrowedToChanges(before: Snapshot, after: Snapshot): [Snapshot, Snapshot] {
  if (!same(before.accessEntries, after.accessEntries) || !same(before.awsAuth, after.awsAuth)) return [before, after];
  const scope = ({ namespace }: Role | Binding): string | null => namespace;
  const clusterRoles = ({ rbac }: Snapshot): Role[] => rbac.roles.filter(({ namespace }) => namespace === null);
  const edited = differing(clusterRoles(before), clusterRoles(after), roleName, sameRole);
  const touched = new Set([
    // Cluster-wide grants decide whether an added one is redundant.
    null,
    ...differing(before.rbac.roles, after.rbac.roles, scope, sameRole),
    ...differing(before.rbac.bindings, after.rbac.bindings, scope, sameBinding),
    // Wherever system:masters is bound, a mapping's template can make an IAM principal a member.
    ...after.rbac.bindings.filter(({ role, subjects }) => edited.has(role) || subjects.includes(MASTERS)).map(scope),
  ]);
  const isTouched = (object: Role | Binding): boolean => touched.has(object.namespace);
  const narrow = ({ rbac, ...rest }: Snapshot): Snapshot => ({
    ...rest,
    rbac: { roles: rbac.roles.filter(isTouched), bindings: rbac.bindings.filter(isTouched) },
  });
  return [narrow(before), narrow(after)];
}
