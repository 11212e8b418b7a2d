import { rule } from '../rbac/rules.ts';
import { RBAC_GROUP } from '../rbac/snapshot.ts';
import { accessManifest, COLLECTOR_ACCOUNT } from '../sources/setup.ts';

/** The Kubernetes group to give the reclaimer's EKS access entry. */
export const RECLAIMER_GROUP = 'rbac-ledger:reclaimers';
export const RECLAIMER_ACCOUNT = { namespace: COLLECTOR_ACCOUNT.namespace, name: 'reclaimer' };
export const RECLAIMER_ROLE = 'rbac-ledger-reclaimer';

/** YAML for `kubectl apply`: an identity apart from the collector's, which stays read-only. */
export function reclaimerManifest(): string {
  const comments = [
    'Lets rbac-ledger delete expired bindings in this cluster. It can create and edit nothing.',
    'RBAC cannot limit a delete by annotation, so guard this identity: it could delete any binding.',
  ];
  const rules = [rule(['list', 'delete'], RBAC_GROUP, 'clusterrolebindings rolebindings')];
  const role = { name: RECLAIMER_ROLE, namespace: null, rules };
  return accessManifest(comments, RECLAIMER_ACCOUNT, RECLAIMER_GROUP, [role]);
}
