import type { Finding } from '../checks/finding.ts';
import { isPermissionCheck } from '../checks/run-checks.ts';
import { fits, fitsAny } from '../input/pattern.ts';
import { memo } from '../rbac/collections.ts';
import { roleManifest } from '../rbac/manifests.ts';
import { ALL_RESOURCES, covers, intersect, merge, rule, subtract } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { type SubjectKind, subjectKind } from '../rbac/subject.ts';
import type { CheckPolicy } from './policy.ts';

/** A role that the organisation has agreed on, and for whom and where. */
export interface Template {
  name: string;
  description: string;
  rules: Rule[];
  kinds: SubjectKind[];
  /** Patterns of the subjects for whom it is standard. */
  holders: string[];
  /** `cluster-wide`, or patterns of namespaces. A lone `*` leaves out the system namespaces. */
  scopes: string[];
  environments: string[];
}

const WAYS_UP: [string, Rule][] = [
  ['escalate on roles', rule(['escalate'], 'rbac.authorization.k8s.io', 'clusterroles roles')],
  ['bind on roles', rule(['bind'], 'rbac.authorization.k8s.io', 'clusterroles roles')],
  ['impersonate', rule(['impersonate'], '', 'groups serviceaccounts users')],
];

/** What makes these rules cluster-admin in all but name, if anything does. */
export function amountsToAdmin(rules: Rule[]): string | undefined {
  if (covers(rules, [ALL_RESOURCES])) return 'everything';
  if (covers(rules, [rule(['create'], '*', '*')])) return 'create on everything';
  return WAYS_UP.find(([, way]) => intersect(rules, way).length > 0)?.[0];
}

export function templateRoleName(template: Template): string {
  return `rbac-ledger:${template.name}`;
}

/** The template as a ClusterRole, ready for kubectl. */
export function templateManifest(template: Template): object {
  const role = { name: templateRoleName(template), namespace: null, rules: template.rules };
  return roleManifest(role, { 'kubernetes.io/description': template.description });
}

function suits(policy: CheckPolicy, template: Template, environment: string, { subject, namespace }: Finding): boolean {
  const inScope = (scope: string): boolean =>
    namespace === null
      ? scope === 'cluster-wide'
      : scope !== 'cluster-wide' &&
        fits(scope, namespace) &&
        (scope !== '*' || !fitsAny(policy.systemNamespaces, namespace));
  return (
    template.kinds.includes(subjectKind(subject)) &&
    template.scopes.some(inScope) &&
    fitsAny(template.environments, environment)
  );
}

const excesses = new WeakMap<Template, WeakMap<Rule, Rule[]>>();

/** Thousands of findings hold the same few rules in different mixtures, so each rule is compared once. */
function excessOver(template: Template, held: Rule[]): Rule[] {
  const known = memo(excesses, template, () => new WeakMap<Rule, Rule[]>());
  const excess: Rule[] = [];
  for (const each of held) excess.push(...memo(known, each, () => subtract([each], template.rules)));
  return excess;
}

/** Marks the findings whose roles fit a template that is allowed for their holder, scope and environment. */
export function markStandard(findings: Finding[], policy: CheckPolicy, environment: string): Finding[] {
  const adopted = policy.templates.filter((template) => template.holders.length > 0);
  if (adopted.length === 0) return findings;
  return findings.map((finding) => {
    if (finding.accepted || finding.severity === 'critical' || !isPermissionCheck(finding.check)) return finding;
    const fit = adopted.find(
      (template) =>
        fitsAny(template.holders, finding.subject) &&
        suits(policy, template, environment, finding) &&
        excessOver(template, finding.held).length === 0,
    );
    return fit ? { ...finding, accepted: 'standard', template: fit.name } : finding;
  });
}

export interface Nearest {
  template: string;
  excess: Rule[];
}

function sizeOf(rules: Rule[]): number {
  const size = (values: string[] = ['']): number => (values.includes('*') ? 1000 : values.length);
  return rules.reduce((sum, each) => sum + size(each.verbs) * size(each.apiGroups) * size(each.resources), 0);
}

const nearest = new WeakMap<CheckPolicy, WeakMap<Rule[], Map<string, Nearest>>>();

/** Of the templates that suit this kind of holder and scope, the one that the finding's roles exceed least. */
export function nearestTemplate(finding: Finding, policy: CheckPolicy, environment: string): Nearest | undefined {
  if (finding.accepted || !isPermissionCheck(finding.check)) return undefined;
  const [first, ...others] = policy.templates.filter((template) => suits(policy, template, environment, finding));
  if (!first) return undefined;
  const known = memo(
    memo(nearest, policy, () => new WeakMap()),
    finding.held,
    () => new Map<string, Nearest>(),
  );
  return memo(known, [first, ...others].map(({ name }) => name).join(), () => {
    const size = (template: Template): number => sizeOf(excessOver(template, finding.held));
    const best = others.reduce((least, each) => (size(each) < size(least) ? each : least), first);
    return { template: best.name, excess: merge(excessOver(best, finding.held)) };
  });
}
