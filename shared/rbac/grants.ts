import { fits } from '../input/pattern.ts';
import { addTo, memo, remembered } from './collections.ts';
import { iamGrants } from './iam.ts';
import { type Binding, bindingName, type Role, type Rule, roleName, type Snapshot } from './snapshot.ts';
import type { Subject } from './subject.ts';

/** One subject holding one role in one scope. No namespace means cluster-wide. */
export interface GrantId {
  subject: Subject;
  role: string;
  namespace: string | null;
}

/** One path by which a grant is held. */
export interface Via {
  role: string;
  binding: string;
  /** The user or group that the binding names, where that is not the holder. */
  through?: Subject;
}

export interface Grant extends GrantId {
  /** What the role allows in this scope. Roles with equal rules share one array. */
  rules: Rule[];
  bindings: Binding[];
  via: Via[];
  /** `missing`: the role does not exist. `unknown`: an access policy whose rules are not known. */
  doubt?: 'missing' | 'unknown';
}

/** A cluster's grants, indexed for the authorizer. */
export interface Access {
  grants: Grant[];
  bySubject: Map<Subject, Map<string | null, Grant[]>>;
}

/** The parts of a snapshot that decide access. */
export const ACCESS_PARTS = ['rbac', 'accessEntries', 'awsAuth'] as const;

/** Unambiguous, because neither a namespace nor a role's name can hold a slash. */
export function grantKey({ subject, role, namespace }: GrantId): string {
  return `${namespace ?? ''}/${role}/${subject}`;
}

const NO_RULES: Rule[] = [];

/** Returns the rules that a binding grants, or nothing if its role does not exist. */
function rulesOfBindings(roles: Role[]): (binding: Binding) => Rule[] | undefined {
  const shared = new Map<string, Rule[]>();
  const share = (rules: Rule[]): Rule[] => memo(shared, JSON.stringify(rules), () => rules);
  const rolesIn = remembered((_: string | null) => new Map<string, { all: Rule[]; confined: Rule[] }>());
  for (const role of roles) {
    const all = share(role.rules);
    // URLs have no namespace, so a RoleBinding never grants them.
    const withoutUrls = all.filter((each) => !each.nonResourceURLs);
    const confined = withoutUrls.length < all.length ? share(withoutUrls) : all;
    rolesIn(role.namespace).set(roleName(role), { all, confined });
  }
  return ({ role, namespace }) => {
    const found = rolesIn(role.startsWith('Role/') ? namespace : null).get(role);
    return namespace === null ? found?.all : found?.confined;
  };
}

/** The grant of the same subject, role and scope. */
export function findGrant({ bySubject }: Access, { subject, role, namespace }: GrantId): Grant | undefined {
  const inScope = bySubject.get(subject)?.get(namespace);
  if (inScope) for (const grant of inScope) if (grant.role === role) return grant;
  return undefined;
}

function add(access: Access, grant: Grant): void {
  const same = findGrant(access, grant);
  if (same) {
    same.bindings = [...new Set([...same.bindings, ...grant.bindings])];
    same.via = [...new Set([...same.via, ...grant.via])];
    return;
  }
  access.grants.push(grant);
  addTo(
    memo(access.bySubject, grant.subject, () => new Map()),
    grant.namespace,
    grant,
  );
}

export function buildAccess(snapshot: Snapshot): Access {
  const access: Access = { grants: [], bySubject: new Map() };
  const rulesOf = rulesOfBindings(snapshot.rbac.roles);
  for (const binding of snapshot.rbac.bindings) {
    const { role, namespace } = binding;
    const rules = rulesOf(binding);
    const doubt = rules ? undefined : 'missing';
    const bindings = [binding];
    const via = [{ role, binding: bindingName(binding) }];
    for (const subject of binding.subjects)
      add(access, { subject, role, namespace, rules: rules ?? NO_RULES, bindings, via, doubt });
  }
  for (const grant of iamGrants(snapshot, access.grants)) add(access, grant);
  return access;
}

/** Whether a grant counts in a namespace. An EKS access policy's namespace may be a pattern. */
export function reaches(grant: { namespace: string | null }, namespace: string | null): boolean {
  return grant.namespace === null || (namespace !== null && fits(grant.namespace, namespace));
}

/** The grants of these subjects that count in a namespace, or with none, cluster-wide. */
export function grantsInForce(access: Access, subjects: Subject[], namespace: string | null): Grant[] {
  const found: Grant[] = [];
  for (const subject of subjects) {
    const scopes = access.bySubject.get(subject);
    if (!scopes) continue;
    const candidates = subject.startsWith('iam:') ? scopes.keys() : namespace === null ? [null] : [null, namespace];
    for (const scope of candidates) {
      for (const grant of scopes.get(scope) ?? []) if (reaches(grant, namespace)) found.push(grant);
    }
  }
  return found;
}

/** A grant as someone has it who is the bound subject by another name, or a member of it. */
export function heldThrough(holder: Subject, grant: Grant): Grant {
  if (holder === grant.subject) return grant;
  return { ...grant, via: grant.via.map((via) => ({ ...via, through: grant.subject })) };
}

export function grantsHeldBy(access: Access, subject: Subject): Grant[] {
  return [...(access.bySubject.get(subject)?.values() ?? [])].flat();
}
