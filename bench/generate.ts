import { account, allow, bind, clusterRole, namespace, role } from '../test/support/manifests.ts';

/** Mulberry32, so that a seed gives the same cluster on every machine. */
export function randomFrom(seed: number) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(next() * limit);
  const pick = <T>(values: readonly T[]) => values[below(values.length)];
  const some = <T>(values: readonly T[], most: number) => [
    ...new Set(Array.from({ length: 1 + below(most) }, () => pick(values))),
  ];
  return { next, below, pick, some };
}

export const RESOURCES = {
  core: 'pods pods/log pods/exec services configmaps secrets endpoints events persistentvolumeclaims serviceaccounts',
  apps: 'deployments statefulsets daemonsets replicasets deployments/scale',
  batch: 'jobs cronjobs',
  'networking.k8s.io': 'ingresses networkpolicies',
  'coordination.k8s.io': 'leases',
  autoscaling: 'horizontalpodautoscalers',
};
export const VERBS = ['get', 'list', 'watch', 'get', 'list', 'create', 'update', 'patch', 'delete'];

/**
 * 18.4 objects for each namespace: itself, 4 service accounts, 3 roles and 10 bindings, and a share of the ClusterRoles
 * and their bindings. Nearly every role has rules of its own, which is the hard case for caches.
 */
export function generateCluster(namespaces: number, seed: number) {
  const { next, below, pick, some } = randomFrom(seed);
  const rules = () =>
    Array.from({ length: 1 + below(4) }, () => {
      const [group, resources] = pick(Object.entries(RESOURCES));
      return allow(
        some(VERBS, 5).join(' '),
        group,
        some(resources.split(' '), 3).join(' '),
        next() < 0.1 && [`object-${below(50)}`],
      );
    });
  const person = () =>
    next() < 0.5 ? `user:person-${below(namespaces * 2)}@example.com` : `group:team-${below(namespaces / 4)}`;
  const shared = Array.from({ length: Math.ceil(namespaces / 5) }, (_, index) => `shared-${index}`);
  const objects = shared.flatMap((name) => [clusterRole(name, ...rules()), bind(person(), name)]);
  for (let index = 0; index < namespaces; index++) {
    const name = `ns-${index}`;
    objects.push(namespace(name));
    for (let each = 0; each < 4; each++) objects.push(account(name, `sa-${each}`));
    for (let each = 0; each < 3; each++) objects.push(role(name, `role-${each}`, ...rules()));
    for (let each = 0; each < 10; each++) {
      const subjects = Array.from({ length: 1 + below(2) }, () =>
        next() < 0.5 ? `serviceaccount:${name}/sa-${below(4)}` : person(),
      );
      const held =
        next() < 0.7 ? `Role/role-${below(3)}` : pick(['view', 'view', 'edit', 'admin', pick(shared), pick(shared)]);
      objects.push(bind(subjects, held, name, { name: `binding-${each}` }));
    }
  }
  return objects;
}
