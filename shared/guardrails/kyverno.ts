import { fits } from '../input/pattern.ts';
import type { Action, KyvernoException, KyvernoPolicy, PolicyRule, Reach } from '../rbac/guardrail-parts.ts';

type Verdict = 'yes' | 'maybe' | 'no';

/** `Depends`: it may enforce here, by labels of the namespace that are not collected. */
export type LocalAction = Action | 'Depends';

function anyOf(verdicts: Verdict[]): Verdict {
  return verdicts.includes('yes') ? 'yes' : verdicts.includes('maybe') ? 'maybe' : 'no';
}

function named(pattern: string, namespace: string): Verdict {
  if (!fits(pattern.replaceAll('?', '*'), namespace)) return 'no';
  // Kyverno's ? stands for exactly one character.
  return pattern.includes('?') && pattern !== '?*' ? 'maybe' : 'yes';
}

function reaches({ namespaces, except, selector }: Reach, namespace: string): Verdict {
  const byName = namespaces ? anyOf(namespaces.map((pattern) => named(pattern, namespace))) : 'yes';
  if (byName === 'no' || except?.includes(namespace)) return 'no';
  return selector ? 'maybe' : byName;
}

function reachesAny(list: Reach[], namespace: string): Verdict {
  return anyOf(list.map((reach) => reaches(reach, namespace)));
}

/** What a rule does to a violation in a namespace, or null if it judges nothing there. */
export function actionIn(
  policy: Pick<KyvernoPolicy, 'namespace'>,
  rule: PolicyRule,
  namespace: string,
): LocalAction | null {
  if (rule.action === null || (policy.namespace ?? namespace) !== namespace) return null;
  const matched = reachesAny(rule.match, namespace);
  const excluded = reachesAny(rule.exclude ?? [], namespace);
  if (matched === 'no' || excluded === 'yes') return null;
  const possible = new Set<Action>();
  for (const override of [...(rule.overrides ?? []), { action: rule.action }]) {
    const verdict = reaches(override, namespace);
    if (verdict !== 'no') possible.add(override.action);
    if (verdict === 'yes') break;
  }
  if (!possible.has('Enforce')) return 'Audit';
  return possible.size === 1 && matched === 'yes' && excluded === 'no' ? 'Enforce' : 'Depends';
}

/** Unique among the policies of one scope. */
export function policyName({ kind, name }: Pick<KyvernoPolicy, 'kind' | 'name'>): string {
  return `${kind}/${name}`;
}

export function policyKey(policy: Pick<KyvernoPolicy, 'kind' | 'name' | 'namespace'>): string {
  return `${policy.namespace ?? ''}/${policyName(policy)}`;
}

/** Reports and exceptions name a namespaced policy NAMESPACE/NAME; older reports give the name alone. */
export function isNamedBy(policy: KyvernoPolicy, reference: string, namespace: string | null): boolean {
  if (reference === `${policy.namespace}/${policy.name}`) return true;
  return reference === policy.name && (policy.namespace ?? namespace) === namespace;
}

export function mayExemptIn(exception: KyvernoException, namespace: string): boolean {
  return reachesAny(exception.match, namespace) !== 'no';
}
