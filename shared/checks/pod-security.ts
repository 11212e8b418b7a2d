import type { Namespace } from '../rbac/snapshot.ts';
import type { Hit } from './check.ts';
import type { Cluster } from './cluster.ts';

function stopsPrivilegedPods(namespace: Namespace | undefined): boolean {
  const level = namespace?.labels?.['pod-security.kubernetes.io/enforce'];
  // The API server reads a level that it does not know as restricted.
  return level !== undefined && level !== 'privileged';
}

/** Says where nothing on record keeps a new pod from taking over its machine. */
export function podSecurityOf(hit: Hit, { namespaces }: Cluster): Hit {
  if (hit.namespace !== null && stopsPrivilegedPods(namespaces.get(hit.namespace))) return hit;
  hit.detail = 'No Pod Security label stops a privileged pod, which can take over its machine.';
  return hit;
}
