import { enforcedLevel } from '../guardrails/pod-security.ts';
import { formatList } from '../rbac/describe.ts';
import type { Hit } from './check.ts';
import type { IndexedCluster } from './cluster.ts';

const PRIVILEGED_POD = 'a privileged pod, which can take over its machine';
const REMAINING_RISK = 'but not a pod that uses any secret or service account there';
function describeAllNamespaces({ namespaces }: IndexedCluster): string {
  const open = [...namespaces.values()].filter((each) => (enforcedLevel(each) ?? 'privileged') === 'privileged');
  if (open.length === namespaces.size) return `No Pod Security label stops ${PRIVILEGED_POD}.`;
  if (open.length === 0) return `Pod Security stops a privileged pod in every namespace on record, ${REMAINING_RISK}.`;
  const names = open.map(({ name }) => name);
  return `In ${formatList(names, 3)}, no Pod Security label stops ${PRIVILEGED_POD}.`;
}

/**
 * Says what Pod Security lets through. A label can raise the severity and never lowers it: it is written by the people
 * being audited, the server may exempt a user from it, and the namespace's secrets are in reach at any level.
 */
export function withPodSecurity(hit: Hit, cluster: IndexedCluster): Hit {
  if (hit.namespace === null) return { ...hit, detail: cluster.once(describeAllNamespaces) };
  const level = enforcedLevel(cluster.namespaces.get(hit.namespace));
  if (!level) return { ...hit, detail: `No Pod Security label stops ${PRIVILEGED_POD}.` };
  if (level !== 'privileged')
    return { ...hit, detail: `Pod Security (${level}) stops a privileged pod, ${REMAINING_RISK}.` };
  return {
    ...hit,
    severity: 'high',
    extent: ['privileged pods'],
    detail: `Pod Security is set to allow ${PRIVILEGED_POD}.`,
  };
}
