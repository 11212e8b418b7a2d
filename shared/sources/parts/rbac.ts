import { sortedSet } from '../../rbac/collections.ts';
import { type Binding, RBAC_GROUP, RBAC_KINDS, type Role, type Rule } from '../../rbac/snapshot.ts';
import { AUTHENTICATED, accountSubject, type Subject, userSubject } from '../../rbac/subject.ts';
import {
  byNamespaceAndName,
  canonical,
  isJsonObject,
  type JsonObject,
  objectAt,
  objectsAt,
  textAt,
  textsAt,
  validate,
} from '../fields.ts';
import { keptMetadata } from './marks.ts';
import { builtInKind, type Item, type PartReader } from './part.ts';

export const RBAC: PartReader<'rbac', Role | Binding> = {
  part: 'rbac',
  kinds: RBAC_KINDS.map((kind) =>
    builtInKind(kind, RBAC_GROUP, `${kind.toLowerCase()}s`, { namespaced: !kind.startsWith('Cluster') }),
  ),
  reduce: (item, { ownerKey }) => (item.kind.endsWith('Binding') ? parseBinding(item, ownerKey) : parseRole(item)),
  assemble: (objects) => ({
    roles: objects.filter((object) => 'rules' in object).sort(byNamespaceAndName),
    bindings: objects.filter((object) => 'role' in object).sort(byNamespaceAndName),
  }),
};

function parseRole({ name, namespace, body }: Item): Role {
  const role: Role = { name, namespace, rules: canonical(objectsAt(body.rules, 'rules').map(parseRule)) };
  if (namespace === null && body.aggregationRule) role.aggregated = true;
  return role;
}

function parseRule(raw: JsonObject): Rule {
  const rule: Rule = { verbs: sortedSet(textsAt(raw.verbs, 'verbs')) };
  for (const field of ['apiGroups', 'resources', 'resourceNames', 'nonResourceURLs'] as const) {
    const values = textsAt(raw[field], field);
    if (values.length > 0) rule[field] = sortedSet(values);
  }
  return rule;
}

function parseBinding(item: Item, ownerKey: string): Binding {
  const { name, namespace, metadata, body } = item;
  const roleRef = objectAt(body.roleRef, 'roleRef');
  const roleName = textAt(roleRef.name, 'roleRef.name');
  validate(roleName !== '', 'roleRef.name is missing');
  validate(roleRef.kind === 'ClusterRole' || roleRef.kind === 'Role', 'roleRef.kind must be Role or ClusterRole');
  const subjects = sortedSet(objectsAt(body.subjects, 'subjects').map((subject) => parseBindingSubject(subject, item)));
  const binding: Binding = { name, namespace, role: `${roleRef.kind}/${roleName}`, subjects };
  const created = textAt(metadata.creationTimestamp, 'metadata.creationTimestamp');
  if (created) binding.created = created;
  const manager = creatingManager(metadata);
  if (manager) binding.manager = manager;
  return Object.assign(binding, keptMetadata(metadata, ownerKey));
}

function parseBindingSubject(raw: JsonObject, { namespace, body }: Item): Subject {
  const name = textAt(raw.name, "a subject's name");
  validate(name !== '', 'a subject has no name');
  if (raw.kind === 'Group') return `group:${name}`;
  if (raw.kind === 'User') {
    // pkg/apis/rbac/v1alpha1/conversion.go: in that version alone, the user * is everyone who is signed in.
    return name === '*' && body.apiVersion === `${RBAC_GROUP}/v1alpha1` ? AUTHENTICATED : userSubject(name);
  }
  validate(raw.kind === 'ServiceAccount', "a subject's kind must be User, Group or ServiceAccount");
  const home = textAt(raw.namespace, "a subject's namespace") || namespace;
  validate(home !== null, 'a ServiceAccount subject of a ClusterRoleBinding needs a namespace');
  return accountSubject(home, name);
}

/** roleRef cannot be edited, so its earliest manager is the one that made the binding. */
function creatingManager(metadata: JsonObject): string {
  let first: JsonObject | undefined;
  for (const each of objectsAt(metadata.managedFields, 'metadata.managedFields')) {
    if (!isJsonObject(each.fieldsV1) || !('f:roleRef' in each.fieldsV1)) continue;
    if (!first || textAt(each.time, 'time') < textAt(first.time, 'time')) first = each;
  }
  return textAt(first?.manager, 'manager');
}
