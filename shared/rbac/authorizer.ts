import { remembered } from './collections.ts';
import { type Access, type Grant, grantsInForce, reaches } from './grants.ts';
import { allows, intersect, type Request } from './rules.ts';
import type { Rule } from './snapshot.ts';
import { AUTHENTICATED, implicitGroups, MASTERS, type Subject, UNAUTHENTICATED } from './subject.ts';

export interface AuthorizerDecision {
  allowed: boolean;
  /** Every grant that allows it. system:masters needs none. */
  grants: Grant[];
  /** Access policies in scope whose rules are not known, and which may allow it. */
  unknown: Grant[];
}

function requestNamespace(request: Request): string | null {
  return 'path' in request ? null : request.namespace;
}

/** Decides as a SubjectAccessReview does: it adds no implicit groups, and ignores whether a resource is namespaced. */
export function authorize(access: Access, subjects: Subject[], request: Request): AuthorizerDecision {
  const inForce = grantsInForce(access, subjects, requestNamespace(request));
  const grants = inForce.filter((grant) => grant.rules.some((rule) => allows(rule, request)));
  return {
    allowed: grants.length > 0 || subjects.includes(MASTERS),
    grants,
    unknown: inForce.filter((grant) => grant.doubt === 'unknown'),
  };
}

/** The subjects of `kubectl --as USER --as-group GROUP`, by the API server's rules for impersonation. */
export function impersonated(user: Subject, groups: Subject[]): Subject[] {
  const everyone: Subject[] = [AUTHENTICATED, UNAUTHENTICATED];
  const implicit = implicitGroups(user).filter((group) => {
    if (group === AUTHENTICATED) return !groups.some((given) => everyone.includes(given));
    return group === UNAUTHENTICATED || groups.length === 0;
  });
  return [...new Set([user, ...groups, ...implicit])];
}

/** Every grant that allows the request, or may because its rules are not known. */
export function whoCan(access: Access, request: Request): Grant[] {
  const allowsRequest = remembered((rules: Rule[]) => rules.some((rule) => allows(rule, request)));
  return access.grants.filter(
    (grant) => reaches(grant, requestNamespace(request)) && (grant.doubt === 'unknown' || allowsRequest(grant.rules)),
  );
}

/** A grant that allows only part of a request: in one namespace, or on the objects named. */
export interface PartialGrant {
  grant: Grant;
  names?: string[];
}

/** The grants that fall short of a request only by their namespace or by the names of objects. */
export function whoCanInPart(access: Access, request: Request, namespaced: boolean): PartialGrant[] {
  if ('path' in request) return [];
  const { verb, group, resource, name, namespace } = request;
  const question: Rule = { verbs: [verb], apiGroups: [group], resources: [resource] };
  const whole = new Set(whoCan(access, request));
  const allowsSomeName = (rule: Rule): boolean =>
    (rule.resourceNames ?? [name]).some((each) => (!name || each === name) && allows(rule, { ...request, name: each }));
  const relevantRules = remembered((rules: Rule[]) => intersect(rules, question).filter(allowsSomeName));
  return access.grants.flatMap((grant): PartialGrant[] => {
    if (whole.has(grant) || !(reaches(grant, namespace) || (namespace === null && namespaced))) return [];
    const asked = relevantRules(grant.rules);
    if (grant.doubt === 'unknown' || asked.some((rule) => !rule.resourceNames)) return [{ grant }];
    return asked.length > 0 ? [{ grant, names: asked.flatMap((rule) => rule.resourceNames ?? []) }] : [];
  });
}
