import { ALL_RESOURCES, ALL_URLS, CHANGE, READ, rule } from './rules.ts';
import { RBAC_GROUP, type Rule } from './snapshot.ts';

// No API returns an access policy's rules. These are from the Amazon EKS user guide of December 2024.

const withScale = (names: string): string => names.replace(/\S+/g, '$& $&/scale $&/status');
const withStatus = (names: string): string => names.replace(/\S+/g, '$& $&/status');
const TUNNELS = 'pods/attach pods/exec pods/portforward pods/proxy services/proxy';
const DEPLOYMENTS = 'daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale';

const VIEW: Rule[] = [
  rule(READ, '', 'bindings configmaps endpoints events limitranges pods/log serviceaccounts'),
  rule(READ, '', withStatus('namespaces persistentvolumeclaims pods resourcequotas services')),
  rule(READ, '', withScale('replicationcontrollers')),
  rule(READ, 'apps', `controllerrevisions ${withScale('statefulsets')}`),
  rule(READ, 'apps extensions', `${withStatus('daemonsets')} ${withScale('deployments replicasets')}`),
  rule(READ, 'autoscaling', withStatus('horizontalpodautoscalers')),
  rule(READ, 'batch', withStatus('cronjobs jobs')),
  rule(READ, 'discovery.k8s.io', 'endpointslices'),
  rule(READ, 'extensions', 'replicationcontrollers/scale'),
  rule(READ, 'extensions networking.k8s.io', `${withStatus('ingresses')} networkpolicies`),
  rule(READ, 'policy', withStatus('poddisruptionbudgets')),
];

const EDIT: Rule[] = [
  ...VIEW,
  rule([...READ, ...CHANGE], '', `secrets ${TUNNELS}`),
  rule(['impersonate'], '', 'serviceaccounts'),
  rule(CHANGE, '', 'configmaps events persistentvolumeclaims pods replicationcontrollers serviceaccounts services'),
  rule(CHANGE, ' extensions', 'replicationcontrollers/scale'),
  rule(CHANGE, 'apps', 'statefulsets statefulsets/scale'),
  rule(CHANGE, 'apps extensions', DEPLOYMENTS),
  rule(CHANGE, 'autoscaling', 'horizontalpodautoscalers'),
  rule(CHANGE, 'batch', 'cronjobs jobs'),
  rule(CHANGE, 'extensions networking.k8s.io', 'ingresses networkpolicies'),
  rule(CHANGE, 'policy', 'poddisruptionbudgets'),
];

const ADMIN: Rule[] = [
  ...EDIT,
  rule([...READ, ...CHANGE], RBAC_GROUP, 'rolebindings roles'),
  rule(['create'], 'authorization.k8s.io', 'localsubjectaccessreviews'),
];

export const ACCESS_POLICIES = new Map<string, Rule[]>([
  ['AmazonEKSViewPolicy', VIEW],
  ['AmazonEKSEditPolicy', EDIT],
  ['AmazonEKSAdminPolicy', ADMIN],
  ['AmazonEKSAdminViewPolicy', [rule(READ, '*', '*')]],
  ['AmazonEKSClusterAdminPolicy', [ALL_RESOURCES, ALL_URLS]],
]);
