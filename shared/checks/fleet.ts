import { groupBy, memo } from '../rbac/collections.ts';
import { listOf } from '../rbac/describe.ts';
import { type Grant, grantsOf, type Via } from '../rbac/grants.ts';
import { equivalent, keyOf } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { kindOf, type Subject } from '../rbac/subject.ts';
import { CLUSTER_ADMIN } from './admin.ts';
import type { CheckInfo } from './check.ts';
import type { Cluster } from './cluster.ts';
import { RBAC_BIND, RBAC_ESCALATE, RBAC_WRITE } from './control-plane.ts';
import { findingOf } from './evidence.ts';
import type { Finding } from './finding.ts';
import { hitsOf } from './permission.ts';
import { isReadOnly } from './risks.ts';
import { defaultRules } from './stock.ts';

const CLUSTER_MISMATCH: CheckInfo = {
  id: 'cluster-mismatch',
  title: 'Read-only in one cluster, administrator in another',
  severity: 'high',
  consequence: 'Someone trusted only to look in one place has control in another, which is often an oversight.',
  fix: 'Decide which level is meant, and bind the same role template in clusters of the same kind.',
};

const ROLE_DRIFT: CheckInfo = {
  id: 'role-drift',
  title: 'One role name, different meanings',
  severity: 'low',
  consequence: 'A review of this role in one cluster says nothing about the others.',
  fix: 'Deploy the role from one source, or give the variants different names.',
};

export const FLEET_CHECKS: CheckInfo[] = [CLUSTER_MISMATCH, ROLE_DRIFT];

/** All that the checks across the fleet need to know of one cluster. */
export interface Profile {
  readOnly: Subject[];
  /** The finding that each administrator gets if it is read-only elsewhere. */
  administrators: Finding[];
  /** The custom roles that are bound. */
  roles: { name: string; rules: Rule[]; holders: [Subject, string | null, Via[]][] }[];
}

export function profileOf(cluster: Cluster): Profile {
  const { access, members } = cluster;
  const strong = [CLUSTER_ADMIN, RBAC_BIND, RBAC_ESCALATE, RBAC_WRITE].flatMap((check) => hitsOf(cluster, check));
  const controlling = new Set(strong.flatMap((hit) => (hit.namespace === null ? hit.grants : [])));
  const held = new Map<Subject, Grant[]>();
  for (const subject of access.bySubject.keys()) {
    if (kindOf(subject) === 'serviceaccount') continue;
    const grants = grantsOf(access, subject);
    memo(held, subject, () => []).push(...grants);
    const inherited = grants.map((grant) => ({ grant, via: grant.via.map((via) => ({ ...via, through: subject })) }));
    const copies = members.has(subject) ? inherited.map(({ grant, via }) => copyOf(grant, via, controlling)) : [];
    for (const member of members.get(subject) ?? []) memo(held, member, () => []).push(...copies);
  }
  const custom = access.grants.filter((grant) => grant.bindings.length > 0 && !grant.doubt && !defaultRules(grant));
  const byRole = groupBy(custom, ({ role, namespace }) => (role.startsWith('Role/') ? `${namespace}/${role}` : role));
  return {
    readOnly: [...held].flatMap(([subject, grants]) =>
      grants.some((grant) => grant.rules.length > 0) && grants.every(isReadOnly) ? [subject] : [],
    ),
    administrators: [...held].flatMap(([subject, all]) => {
      const grants = all.filter((grant) => controlling.has(grant));
      return grants.length > 0 ? findingOf(cluster, CLUSTER_MISMATCH, { subject, namespace: null, grants }) : [];
    }),
    roles: [...byRole].map(([name, grants]) => ({
      name,
      // Without URLs, which only some bindings of the same role carry.
      rules: grants[0].rules.filter((rule) => !rule.nonResourceURLs),
      holders: grants.map(({ subject, namespace, via }) => [subject, namespace, via]),
    })),
  };
}

function copyOf(grant: Grant, via: Via[], controlling: Set<Grant>): Grant {
  const copy = { ...grant, via };
  if (controlling.has(grant)) controlling.add(copy);
  return copy;
}

interface Variant {
  rules: Rule[];
  clusters: string[];
}

/** What is gathered from every profile before any cluster can be judged against the rest. */
export interface Survey {
  readOnlyIn: Map<Subject, string[]>;
  variants: Map<string, Variant[]>;
}

export function emptySurvey(): Survey {
  return { readOnlyIn: new Map(), variants: new Map() };
}

function variantOf(variants: Variant[], rules: Rule[]): Variant | undefined {
  return (
    variants.find((each) => keyOf(each.rules) === keyOf(rules)) ??
    variants.find((each) => equivalent(each.rules, rules))
  );
}

export function addToSurvey(survey: Survey, cluster: string, profile: Profile): void {
  for (const subject of profile.readOnly) memo(survey.readOnlyIn, subject, () => []).push(cluster);
  for (const { name, rules } of profile.roles) {
    const variants = memo(survey.variants, name, () => []);
    const same = variantOf(variants, rules);
    if (same) same.clusters.push(cluster);
    else variants.push({ rules, clusters: [cluster] });
  }
}

function mismatches({ readOnlyIn }: Survey, profile: Profile, production: boolean): Finding[] {
  return profile.administrators.flatMap((finding) => {
    const weak = readOnlyIn.get(finding.subject);
    // A member's mismatch that is just the group's own is reported once, on the group.
    if (!weak || finding.via.every(({ through }) => through && readOnlyIn.has(through))) return [];
    return { ...finding, severity: production ? 'critical' : 'high', detail: `Read-only in ${listOf(weak, 3)}.` };
  });
}

function drifts({ variants }: Survey, profile: Profile): Finding[] {
  const findings = profile.roles.flatMap(({ name, rules, holders }) => {
    const all = variants.get(name) ?? [];
    const own = variantOf(all, rules);
    const others = all.filter((variant) => variant !== own);
    // The variant that most clusters have is taken as the one meant.
    if (others.every((other) => other.clusters.length < (own?.clusters.length ?? 0))) return [];
    const detail = `It differs in ${listOf(
      others.flatMap((other) => other.clusters),
      3,
    )}.`;
    return holders.map(([subject, namespace, via]): Finding => {
      return { check: ROLE_DRIFT.id, subject, namespace, severity: 'low', via, rules, held: rules, detail };
    });
  });
  return [...groupBy(findings, ({ subject, namespace }) => `${namespace}/${subject}`).values()].map((same) => {
    const rules = same.length === 1 ? same[0].rules : same.flatMap((each) => each.rules);
    return { ...same[0], via: same.flatMap((each) => each.via), rules, held: rules };
  });
}

export function fleetFindings(survey: Survey, profile: Profile, production: boolean): Finding[] {
  return [...mismatches(survey, profile, production), ...drifts(survey, profile)];
}
