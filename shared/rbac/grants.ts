import { fits } from '../input/pattern.ts';
import { memo } from './collections.ts';
import { iamGrants } from './iam.ts';
import { keyOf } from './rules.ts';
import { type Binding, bindingName, type Rbac, type Rule, roleName, type Snapshot } from './snapshot.ts';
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

function boundGrants({ roles, bindings }: Rbac): Grant[] {
  const shared = new Map<string, Rule[]>();
  const share = (rules: Rule[]): Rule[] => memo(shared, keyOf(rules), () => rules);
  const rulesOf = new Map(roles.map((role) => [`${role.namespace ?? ''}/${roleName(role)}`, role.rules]));
  const confined = new Map<Rule[], Rule[]>();
  const grants = new Map<string, Grant>();
  for (const binding of bindings) {
    const { role, namespace } = binding;
    const found = rulesOf.get(`${role.startsWith('Role/') ? namespace : ''}/${role}`);
    // URLs have no namespace, so a RoleBinding never grants them.
    const rules = !found
      ? NO_RULES
      : namespace === null
        ? share(found)
        : memo(confined, found, () => share(found.filter((each) => !each.nonResourceURLs)));
    const via = [{ role, binding: bindingName(binding) }];
    for (const subject of binding.subjects) {
      const grant: Grant = { subject, role, namespace, rules, bindings: [binding], via };
      if (!found) grant.doubt = 'missing';
      const first = memo(grants, grantKey(grant), () => grant);
      if (first.bindings.at(-1) === binding) continue;
      first.bindings.push(binding);
      first.via = first.via.concat(via);
    }
  }
  return [...grants.values()];
}

export function accessOf(snapshot: Snapshot): Access {
  const bound = boundGrants(snapshot.rbac);
  const grants = bound.concat(iamGrants(snapshot, bound));
  const bySubject: Access['bySubject'] = new Map();
  for (const grant of grants) {
    const scopes = memo(bySubject, grant.subject, () => new Map<string | null, Grant[]>());
    memo(scopes, grant.namespace, () => []).push(grant);
  }
  return { grants, bySubject };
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

export function grantsOf(access: Access, subject: Subject): Grant[] {
  return [...(access.bySubject.get(subject)?.values() ?? [])].flat();
}
