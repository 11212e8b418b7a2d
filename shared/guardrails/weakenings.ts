import { sortedSet } from '../rbac/collections.ts';
import { formatList } from '../rbac/describe.ts';
import { policyKey, policyName } from './kyverno.ts';
import type { GuardrailMemory, NamespaceLoss, PolicyLoss } from './memory.ts';
import { ON_ALL_PODS } from './protections.ts';

/** A guardrail that is weaker than an earlier snapshot showed it. */
export interface Weakening {
  /** `pod-security`, `quota`, `default-deny`, or a policy as `KIND/NAME`. */
  guardrail: string;
  namespace: string | null;
  since: string;
  /**
   * The protections that were lost. A further weakening only adds items, so an exception can cover the earlier ones.
   */
  lost: string[];
  description: string;
}

function describeNamespaceLoss({ guardrail, lost }: NamespaceLoss): string {
  if (guardrail === 'default-deny') return `Network policy no longer denies ${lost.join(' or ')} by default.`;
  if (guardrail === 'quota') {
    const resources = lost.filter(
      (each) => !each.endsWith(ON_ALL_PODS) || !lost.includes(each.replace(ON_ALL_PODS, '')),
    );
    return `No quota caps ${formatList(resources)} any more.`;
  }
  const was = lost.includes('restricted') ? 'restricted' : 'baseline';
  return lost.includes('baseline')
    ? `Pod Security enforced ${was}, and no label now stops a privileged pod.`
    : 'Pod Security was lowered from restricted to baseline.';
}

function describePolicyLoss(name: string, lost: PolicyLoss['lost']): string {
  const ofRules = lost.filter((each) => each.how !== 'deleted');
  if (ofRules.length < lost.length) return `${name} was deleted.`;
  const rules = [...Map.groupBy(ofRules, ({ rule }) => rule)].map(([rule, ways]) => {
    if (ways.some(({ how }) => how === 'rule-removed')) return `${rule} was removed`;
    const namespaces = ways.flatMap(({ namespace }) => namespace ?? []);
    return namespaces.length < ways.length
      ? `${rule} went from Enforce to Audit`
      : `${rule} is no longer sure to be enforced in ${formatList(sortedSet(namespaces))}`;
  });
  return `In ${name}, the rule ${formatList(rules, 4, '; the rule ')}.`;
}

export function weakeningsIn({ namespaces, policies }: GuardrailMemory): Weakening[] {
  const proven = ({ unproven }: { unproven?: true }): boolean => !unproven;
  const local = namespaces.filter(proven).map((loss): Weakening => {
    const { guardrail, namespace, since, lost } = loss;
    return { guardrail, namespace, since, lost, description: describeNamespaceLoss(loss) };
  });
  const byPolicy = Map.groupBy(policies.filter(proven), ({ was }) => policyKey(was));
  const ofPolicies = [...byPolicy.values()].map((losses): Weakening => {
    const [{ was, since }] = losses;
    const lost = losses.flatMap((loss) => loss.lost);
    return {
      guardrail: policyName(was),
      namespace: was.namespace,
      since,
      lost: sortedSet(lost.map((each) => Object.values(each).join(' '))),
      description: describePolicyLoss(policyName(was), lost),
    };
  });
  return [...local, ...ofPolicies];
}
