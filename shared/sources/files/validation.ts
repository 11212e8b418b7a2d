import { RBAC_GROUP } from '../../rbac/snapshot.ts';
import { isJsonObject, type JsonObject, objectAt, objectsAt, textAt, textsAt, validate } from '../fields.ts';
import type { Item, Kind } from '../parts/part.ts';
import { RBAC } from '../parts/rbac.ts';
import { ALL_KINDS } from '../parts/table.ts';

// What the API server checks before it stores an object: pkg/apis/rbac/validation/validation.go in Kubernetes.

export const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
export const ACCOUNT_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
export const NOT_A_NAME = /[/%]|^\.{0,2}$/;
const RBAC_VERSIONS = ['v1', 'v1beta1', 'v1alpha1'];

/** The kind of an object, if it is one that is collected. What was meant as RBAC but is mistyped is never skipped. */
export function findKind(object: JsonObject): Kind | undefined {
  const apiVersion = typeof object.apiVersion === 'string' ? object.apiVersion : '';
  const [group = '', version] = apiVersion.includes('/') ? apiVersion.split('/') : ['', apiVersion];
  const kind = ALL_KINDS.find((each) => each.kind === object.kind && [each.group, each.formerGroup].includes(group));
  const isRbacKind = (each: unknown): boolean =>
    isJsonObject(each) && RBAC.kinds.some(({ kind }) => kind === each.kind);
  // OpenShift stores both of these as real RBAC, so skipping them would hide grants.
  validate(!(group === 'authorization.openshift.io' && isRbacKind(object)), `write it as ${RBAC_GROUP}/v1`);
  const templated = object.kind === 'Template' && Array.isArray(object.objects) && object.objects.some(isRbacKind);
  validate(!templated, 'render it first, with "oc process"');
  if (group === RBAC_GROUP) {
    validate(kind !== undefined, 'kind must be Role, ClusterRole, RoleBinding or ClusterRoleBinding');
    validate(RBAC_VERSIONS.includes(version ?? ''), `apiVersion must be ${RBAC_GROUP}/v1`);
  } else if (isRbacKind(object)) {
    // Custom resources have a dot in their group, and may not make up one under k8s.io.
    const custom = group.includes('.') && !group.toLowerCase().endsWith('.k8s.io');
    validate(custom || !('metadata' in object), `apiVersion must be ${RBAC_GROUP}/v1`);
  } else if (!object.kind) {
    validate(!('metadata' in object && ('roleRef' in object || 'rules' in object)), 'kind is missing');
  } else if (!kind && typeof object.kind === 'string') {
    const spelling = object.kind.toLowerCase();
    const meant = ALL_KINDS.find((each) => each.group === group && each.kind.toLowerCase() === spelling);
    validate(!meant || !version, `kind must be spelled ${meant?.kind}`);
  }
  return kind;
}

export function validateRbac({ kind, name, namespace, body }: Item): void {
  checkName(name, 'metadata.name');
  validate(namespace === null || NAMESPACE_NAME.test(namespace), 'metadata.namespace is not a valid namespace name');
  if (!kind.endsWith('Binding')) {
    for (const rule of objectsAt(body.rules, 'rules')) checkRule(rule, namespace !== null);
    return;
  }
  const roleRef = objectAt(body.roleRef, 'roleRef');
  checkName(textAt(roleRef.name, 'roleRef.name'), 'roleRef.name');
  validate((roleRef.apiGroup || RBAC_GROUP) === RBAC_GROUP, `roleRef.apiGroup must be ${RBAC_GROUP}`);
  validate(namespace !== null || roleRef.kind !== 'Role', 'a ClusterRoleBinding cannot refer to a Role');
  for (const subject of objectsAt(body.subjects, 'subjects')) {
    if (subject.kind === 'ServiceAccount') {
      validate(!subject.apiGroup, 'a ServiceAccount subject must have no apiGroup');
      const name = textAt(subject.name, "a subject's name");
      validate(ACCOUNT_NAME.test(name), 'a ServiceAccount subject has an invalid name');
    } else {
      const group = subject.apiGroup || RBAC_GROUP;
      validate(group === RBAC_GROUP, `a User or Group subject's apiGroup must be ${RBAC_GROUP}`);
    }
  }
}

function checkName(name: string, field: string): void {
  validate(name === '' || !NOT_A_NAME.test(name), `${field} may not contain / or %, or be . or ..`);
}

function checkRule(rule: JsonObject, namespaced: boolean): void {
  const has = (field: string): boolean => textsAt(rule[field], field).length > 0;
  validate(has('verbs'), 'a rule has no verbs');
  if (has('nonResourceURLs')) {
    validate(!namespaced, 'only a ClusterRole may have nonResourceURLs');
    validate(
      !['apiGroups', 'resources', 'resourceNames'].some(has),
      'a rule may not mix resources with nonResourceURLs',
    );
  } else {
    validate(has('apiGroups'), 'a rule has no apiGroups (the core group is "")');
    validate(has('resources'), 'a rule has no resources');
  }
}
