import { KUBERNETES_DEFAULTS } from '../../rbac/defaults.ts';
import { RBAC_GROUP, type Rbac, type Role, type Rule, roleKey, roleRefKey } from '../../rbac/snapshot.ts';
import {
  byNamespaceAndName,
  canonical,
  type JsonObject,
  objectAt,
  objectsAt,
  textAt,
  textsAt,
  validate,
} from '../fields.ts';
import type { Item } from '../parts/part.ts';

interface Requirement {
  key: string;
  /** Left out: any value. */
  values?: string[];
  wanted: boolean;
}

/** What aggregation needs to know of a ClusterRole. */
export interface Aggregation {
  labels: Record<string, string>;
  /** A role is gathered if it meets every requirement of any one selector. */
  selectors: Requirement[][];
}

export interface FileRole extends Aggregation {
  /** It came from a server, whose controller has already gathered its rules. */
  stored: boolean;
}

function labelsAt(value: unknown, field: string): [string, string][] {
  const labels = objectAt(value, field);
  return Object.keys(labels)
    .sort()
    .map((key) => [key, textAt(labels[key], `the label ${key}`)]);
}

export function parseAggregation({ metadata, body }: Item): Aggregation {
  const { clusterRoleSelectors } = objectAt(body.aggregationRule, 'aggregationRule');
  const raw = objectsAt(clusterRoleSelectors, 'clusterRoleSelectors');
  validate(!body.aggregationRule || raw.length > 0, 'aggregationRule has no clusterRoleSelectors');
  const selectors = raw.map(({ matchLabels, matchExpressions }) => [
    ...labelsAt(matchLabels, 'matchLabels').map(([key, value]) => ({ key, values: [value], wanted: true })),
    ...objectsAt(matchExpressions, 'matchExpressions').map(parseRequirement),
  ]);
  return { labels: Object.fromEntries(labelsAt(metadata.labels, 'metadata.labels')), selectors };
}

function parseRequirement(raw: JsonObject): Requirement {
  const [key, values] = [textAt(raw.key, 'key'), textsAt(raw.values, 'values')];
  if (raw.operator === 'In' || raw.operator === 'NotIn') {
    validate(values.length > 0, `the operator ${raw.operator} needs values`);
    return { key, values, wanted: raw.operator === 'In' };
  }
  const testsPresence = raw.operator === 'Exists' || raw.operator === 'DoesNotExist';
  validate(testsPresence, 'an operator must be In, NotIn, Exists or DoesNotExist');
  validate(values.length === 0, `the operator ${raw.operator} takes no values`);
  return { key, wanted: raw.operator === 'Exists' };
}

function selects({ selectors }: Aggregation, { labels }: Aggregation): boolean {
  const met = ({ key, values, wanted }: Requirement): boolean =>
    (Object.hasOwn(labels, key) && (values?.includes(labels[key] ?? '') ?? true)) === wanted;
  return selectors.some((selector) => selector.every(met));
}

/** The role that each default role aggregates to, from plugin/pkg/auth/authorizer/rbac/bootstrappolicy/policy.go. */
const AGGREGATES_TO = new Map([
  ['edit', 'admin'],
  ['view', 'edit'],
  ['system:aggregate-to-admin', 'admin'],
  ['system:aggregate-to-edit', 'edit'],
  ['system:aggregate-to-view', 'view'],
]);

function defaultAggregation({ name, aggregated }: Role): FileRole {
  const label = (target: string): string => `${RBAC_GROUP}/aggregate-to-${target}`;
  const target = AGGREGATES_TO.get(name);
  return {
    labels: { 'kubernetes.io/bootstrapping': 'rbac-defaults', ...(target && { [label(target)]: 'true' }) },
    selectors: aggregated ? [[{ key: label(name), values: ['true'], wanted: true }]] : [],
    stored: false,
  };
}

interface Member extends FileRole {
  role: Role;
}

function aggregatedRules(start: Member, members: Member[]): Rule[] {
  const rules: Rule[][] = [];
  const visited = { taken: new Set<Member>(), settled: new Set<Member>() };

  // A role dumped from a server already holds the rules of the dumped and default roles that it selects, so under it
  // only roles from manifests add rules.
  function visit(member: Member, belowStored: boolean): void {
    const settled = belowStored && (member.stored || member.role.supplied);
    const seen = settled ? visited.settled : visited.taken;
    if (seen.has(member)) return;
    seen.add(member);
    const selected = members.filter((other) => other !== member && selects(member, other));
    // The controller overwrites a role's own rules only when it has some to put in their place.
    const overwritten = !member.stored && selected.some(({ role }) => role.rules.length > 0 || role.aggregated);
    if (!settled && !overwritten) rules.push(member.role.rules);
    for (const other of selected) visit(other, settled || member.stored);
  }
  visit(start, false);
  return canonical(rules.flat());
}

/** The roles as a cluster would hold them: aggregation done, and default roles added where a binding names one. */
export function asApplied({ roles, bindings }: Rbac, clusterRoles: Map<string, FileRole>): Rbac {
  const given = new Set(roles.map(roleKey));
  const absent = (from: Role[]): Role[] =>
    from.filter((role) => !given.has(roleKey(role))).map((role) => ({ ...role, supplied: true }));
  const defaults = absent(KUBERNETES_DEFAULTS.rbac.roles);
  const current = new Set(defaults.map(roleKey));
  const former = absent(KUBERNETES_DEFAULTS.otherVersions.roles).filter((role) => !current.has(roleKey(role)));
  const named = new Set(bindings.map(roleRefKey));

  const members = [...roles, ...defaults]
    .filter(({ namespace }) => namespace === null)
    .map((role): Member => ({ role, ...(clusterRoles.get(role.name) ?? defaultAggregation(role)) }));
  const aggregated = new Map(members.filter(({ role }) => role.aggregated).map((member) => [member.role, member]));
  const applied = [...roles, ...[...defaults, ...former].filter((role) => named.has(roleKey(role)))].map((role) => {
    const member = aggregated.get(role);
    return member ? { ...role, rules: aggregatedRules(member, members) } : role;
  });
  return { roles: applied.sort(byNamespaceAndName), bindings };
}
