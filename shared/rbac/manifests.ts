import { type Binding, RBAC_GROUP, type Role } from './snapshot.ts';
import { parseAccount, type Subject, subjectKind, subjectName } from './subject.ts';

/** A stored role as an object that kubectl reads. */
export function roleManifest({ name, namespace, rules }: Role, annotations?: Record<string, string>): object {
  return {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: namespace === null ? 'ClusterRole' : 'Role',
    metadata: { name, ...(namespace !== null && { namespace }), ...(annotations && { annotations }) },
    rules,
  };
}

function subjectManifest(subject: Subject): object {
  const account = parseAccount(subject);
  if (account) return { kind: 'ServiceAccount', ...account };
  return {
    apiGroup: RBAC_GROUP,
    kind: subjectKind(subject) === 'group' ? 'Group' : 'User',
    name: subjectName(subject),
  };
}

/** A stored binding as an object that kubectl reads. */
export function bindingManifest({ name, namespace, role, subjects, labels, annotations }: Binding): object {
  const slash = role.indexOf('/');
  return {
    apiVersion: `${RBAC_GROUP}/v1`,
    kind: namespace === null ? 'ClusterRoleBinding' : 'RoleBinding',
    metadata: {
      name,
      ...(namespace !== null && { namespace }),
      ...(labels && { labels }),
      ...(annotations && { annotations }),
    },
    roleRef: { apiGroup: RBAC_GROUP, kind: role.slice(0, slash), name: role.slice(slash + 1) },
    subjects: subjects.map(subjectManifest),
  };
}
