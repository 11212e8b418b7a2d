import { accountManifest, COLLECTOR_ACCOUNT } from '../sources/setup.ts';

/** The Kubernetes group to give the reclaimer's EKS access entry. */
export const RECLAIMER_GROUP = 'rbac-ledger:reclaimers';
export const RECLAIMER_ACCOUNT = { namespace: COLLECTOR_ACCOUNT.namespace, name: 'reclaimer' };
export const RECLAIMER_ROLE = 'rbac-ledger-reclaimer';

/** YAML for `kubectl apply`: an identity apart from the collector's, which stays read-only. */
export function reclaimerManifest(): string {
  const { namespace, name } = RECLAIMER_ACCOUNT;
  return `# Lets rbac-ledger delete expired bindings in this cluster. It can create and edit nothing.
# RBAC cannot limit a delete by annotation, so guard this identity: it could delete any binding.
${accountManifest(RECLAIMER_ACCOUNT)}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ${RECLAIMER_ROLE}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, rolebindings]
    verbs: [list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ${RECLAIMER_ROLE}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ${RECLAIMER_ROLE}
subjects:
  - kind: ServiceAccount
    namespace: ${namespace}
    name: ${name}
  - kind: Group
    apiGroup: rbac.authorization.k8s.io
    name: ${RECLAIMER_GROUP}
`;
}
