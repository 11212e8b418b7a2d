const apiVersion = 'rbac.authorization.k8s.io/v1';

/** Lists are written with spaces, and the core group as `core`. */
export function allow(verbs, groups, resources, names?) {
  const apiGroups = groups.split(' ').map((group) => (group === 'core' ? '' : group));
  return {
    verbs: verbs.split(' '),
    apiGroups,
    resources: resources.split(' '),
    ...(names && { resourceNames: names }),
  };
}

export function clusterRole(name, ...rules) {
  return { apiVersion, kind: 'ClusterRole', metadata: { name }, rules };
}

export function role(namespace, name, ...rules) {
  return { apiVersion, kind: 'Role', metadata: { name, namespace }, rules };
}

function subjectOf(text) {
  const [, kind, name] = /^(\w+):(.*)$/s.exec(text);
  if (kind !== 'serviceaccount')
    return { kind: kind === 'user' ? 'User' : 'Group', apiGroup: 'rbac.authorization.k8s.io', name };
  return { kind: 'ServiceAccount', namespace: name.split('/')[0], name: name.split('/')[1] };
}

/** `bind('user:ana', 'edit', 'shop')` binds a ClusterRole; write `Role/NAME` for a Role. No namespace is cluster-wide. */
export function bind(subjects, roleName, namespace?, metadata = {}) {
  const list = [subjects].flat();
  const [kind, name] = roleName.startsWith('Role/') ? roleName.split('/') : ['ClusterRole', roleName];
  return {
    apiVersion,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: {
      name: `${list[0] ?? 'nobody'}-${name}`.replace(/[/%]/g, '-'),
      ...(namespace && { namespace }),
      ...metadata,
    },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name },
    subjects: list.map(subjectOf),
  };
}

export function namespace(name, metadata = {}) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, ...metadata } };
}

export function account(namespace, name) {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace } };
}

export function deployment(namespace, name, serviceAccountName) {
  const labels = { app: name };
  const spec = { serviceAccountName, containers: [{ name: 'main', image: 'example.invalid/main' }] };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}
