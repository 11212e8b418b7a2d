import { addTo, memo } from '../rbac/collections.ts';
import { formatList } from '../rbac/describe.ts';
import { equivalent, rulesOutline } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { Subject } from '../rbac/subject.ts';
import type { CheckInfo } from './check.ts';
import type { Finding } from './finding.ts';
import { CLUSTER_MISMATCH, type Profile } from './profile.ts';

const ROLE_DRIFT: CheckInfo = {
  id: 'role-drift',
  title: 'One role name, different meanings',
  severity: 'low',
  consequence: 'A review of this role in one cluster says nothing about the others.',
  fix: 'Deploy the role from one source, or give the variants different names.',
};

export const FLEET_CHECKS: CheckInfo[] = [CLUSTER_MISMATCH, ROLE_DRIFT];

/** One set of rules that goes by a role's name, and the clusters in which it does. */
interface Variant {
  rules: Rule[];
  clusters: string[];
}

interface SurveyedRole {
  byOutline: Map<string, Variant[]>;
  /** The two variants that most clusters have, the commonest first. */
  leading: Variant[];
}

/** What is gathered from every profile before any cluster can be judged against the rest. */
export interface FleetSurvey {
  readOnlyIn: Map<Subject, string[]>;
  roles: Map<string, SurveyedRole>;
}

export function emptySurvey(): FleetSurvey {
  return { readOnlyIn: new Map(), roles: new Map() };
}

function findVariant(role: SurveyedRole | undefined, rules: Rule[]): Variant | undefined {
  return role?.byOutline.get(rulesOutline(rules))?.find((each) => equivalent(each.rules, rules));
}

export function addToSurvey(survey: FleetSurvey, cluster: string, profile: Profile): void {
  for (const subject of profile.readOnly) addTo(survey.readOnlyIn, subject, cluster);
  for (const { name, rules } of profile.roles) {
    const role = memo(survey.roles, name, () => ({ byOutline: new Map(), leading: [] }));
    const variant = findVariant(role, rules) ?? { rules, clusters: [] };
    if (variant.clusters.length === 0) addTo(role.byOutline, rulesOutline(rules), variant);
    variant.clusters.push(cluster);
    role.leading = [...new Set([...role.leading, variant])]
      .sort((a, b) => b.clusters.length - a.clusters.length)
      .slice(0, 2);
  }
}

function mismatches({ readOnlyIn }: FleetSurvey, profile: Profile, production: boolean): Finding[] {
  return profile.administrators.flatMap((finding) => {
    const readOnlyClusters = readOnlyIn.get(finding.subject);
    // If a member's mismatch comes only from a group that has the same one, it is reported on the group alone.
    if (!readOnlyClusters || finding.via.every(({ through }) => through && readOnlyIn.has(through))) return [];
    return {
      ...finding,
      severity: production ? 'critical' : 'high',
      detail: `Read-only in ${formatList(readOnlyClusters, 3)}.`,
    };
  });
}

function drifts(survey: FleetSurvey, profile: Profile): Finding[] {
  const findings = profile.roles.flatMap(({ name, rules, holders }) => {
    const role = survey.roles.get(name);
    const variant = findVariant(role, rules);
    const other = role?.leading.find((each) => each !== variant);
    // The variant that most clusters have is assumed to be right. In a tie, all are reported.
    if (!other || other.clusters.length < (variant?.clusters.length ?? 0)) return [];
    const detail = `It allows something else in ${other.clusters[0]}.`;
    return holders.map(([subject, namespace, via]): Finding => {
      return { check: ROLE_DRIFT.id, subject, namespace, severity: 'low', via, rules, held: rules, detail };
    });
  });
  return [...Map.groupBy(findings, ({ subject, namespace }) => `${namespace}/${subject}`).values()].map((same) => {
    const rules = same.length === 1 ? same[0].rules : same.flatMap((each) => each.rules);
    return { ...same[0], via: same.flatMap((each) => each.via), rules, held: rules };
  });
}

export function fleetFindings(survey: FleetSurvey, profile: Profile, production: boolean): Finding[] {
  return [...mismatches(survey, profile, production), ...drifts(survey, profile)];
}
