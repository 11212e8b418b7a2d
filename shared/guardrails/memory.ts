import { compareText, sortedSet } from '../rbac/collections.ts';
import { type KyvernoPolicy, partItems } from '../rbac/guardrail-parts.ts';
import type { Part } from '../rbac/snapshot.ts';
import { policyKey } from './kyverno.ts';
import { policyShortfalls, type Shortfall } from './policy-shortfall.ts';
import {
  type ExistingNamespaces,
  existingNamespaces,
  findProtections,
  type GuardrailSnapshot,
  NAMESPACE_GUARDRAILS,
  type NamespaceGuardrail,
} from './protections.ts';

interface LossTiming {
  /** When the first snapshot that lacked it was taken. */
  since: string;
  /** The whole namespace may have been deleted. The loss is no finding until a snapshot shows that it still exists. */
  unproven?: true;
}

export interface NamespaceLoss extends LossTiming {
  guardrail: NamespaceGuardrail;
  namespace: string;
  lost: string[];
}

export interface PolicyLoss extends LossTiming {
  /** The policy before it was weakened, which is what a restored one has to match. */
  was: KyvernoPolicy;
  lost: Shortfall[];
}

/** What is carried from snapshot to snapshot: guardrails that are weaker than they were, and rules left in Audit. */
export interface GuardrailMemory {
  namespaces: NamespaceLoss[];
  policies: PolicyLoss[];
  /** For each rule in Audit mode, by `auditKey`, the earliest time at which it is known to have been in that mode. */
  inAudit: Record<string, string>;
}

export const NO_MEMORY: GuardrailMemory = { namespaces: [], policies: [], inAudit: {} };

export interface GuardrailStep {
  before: GuardrailSnapshot;
  /** Parts that were not collected are copied from `before`, so that they show neither a loss nor a repair. */
  after: GuardrailSnapshot;
  carried: readonly Part[];
  takenAt: string;
}

export function auditKey(policy: KyvernoPolicy, rule: string): string {
  return `${policyKey(policy)}/${rule}`;
}

function lossTiming(earlier: LossTiming | undefined, proven: boolean, takenAt: string): LossTiming {
  if (earlier && !earlier.unproven) return { since: earlier.since };
  return proven ? { since: takenAt } : { since: earlier?.since ?? takenAt, unproven: true };
}

function namespaceLosses(
  known: NamespaceLoss[],
  step: GuardrailStep,
  existing: ExistingNamespaces,
  guardrail: NamespaceGuardrail,
): NamespaceLoss[] {
  const before = findProtections(step.before, guardrail);
  const after = findProtections(step.after, guardrail);
  const open = new Map(known.filter((loss) => loss.guardrail === guardrail).map((loss) => [loss.namespace, loss]));
  return sortedSet([...before.namespaces, ...open.keys()]).flatMap((namespace) => {
    if (existing.isGone(namespace)) return [];
    const earlier = open.get(namespace);
    const held = after.in(namespace);
    if (!held && earlier) return earlier;
    const lost = sortedSet([...(earlier?.lost ?? []), ...(before.in(namespace) ?? [])]).filter(
      (each) => !held?.includes(each),
    );
    const proven = held !== undefined && existing.present.has(namespace);
    return lost.length > 0 ? { guardrail, namespace, lost, ...lossTiming(earlier, proven, step.takenAt) } : [];
  });
}

function policyLosses(
  known: PolicyLoss[],
  { before, after, takenAt }: GuardrailStep,
  existing: ExistingNamespaces,
): PolicyLoss[] {
  if (!after.kyvernoPolicies) return known;
  const current = partItems(after.kyvernoPolicies);
  const contentKey = (policy: KyvernoPolicy): string => JSON.stringify([policyKey(policy), policy.rules]);
  const accounted = new Set([...current, ...known.map(({ was }) => was)].map(contentKey));
  const edited = partItems(before.kyvernoPolicies).filter((policy) => !accounted.has(contentKey(policy)));
  const listed = (after.namespaces ?? []).map(({ name }) => name);
  const namespaces = sortedSet([...existing.present, ...listed]).filter((name) => !existing.isGone(name));
  const candidates = [
    ...known.map((loss) => ({ was: loss.was, loss })),
    ...edited.map((was) => ({ was, loss: undefined })),
  ];
  return candidates
    .flatMap(({ was, loss }): PolicyLoss | [] => {
      if (was.namespace !== null && existing.isGone(was.namespace)) return [];
      const lost = policyShortfalls(was, current, namespaces);
      const proven = was.namespace === null || existing.present.has(was.namespace);
      return lost.length > 0 ? { was, lost, ...lossTiming(loss, proven, takenAt) } : [];
    })
    .sort((a, b) => compareText(policyKey(a.was), policyKey(b.was)) || compareText(a.since, b.since));
}

function inAudit(known: GuardrailMemory['inAudit'], { after, takenAt }: GuardrailStep): GuardrailMemory['inAudit'] {
  const entries = partItems(after.kyvernoPolicies).flatMap((policy) => {
    const unedited = policy.uneditedSince && policy.uneditedSince < takenAt ? policy.uneditedSince : takenAt;
    const keys = policy.rules.filter(({ action }) => action === 'Audit').map(({ name }) => auditKey(policy, name));
    return keys.map((key) => [key, known[key] ?? unedited]);
  });
  return Object.fromEntries(entries);
}

/** A loss is remembered until the guardrail is as strong as it was, or its namespace is gone. */
export function updateGuardrailMemory(memory: GuardrailMemory, step: GuardrailStep): GuardrailMemory {
  const existing = existingNamespaces(step.after, step.carried);
  return {
    namespaces: NAMESPACE_GUARDRAILS.flatMap((guardrail) =>
      namespaceLosses(memory.namespaces, step, existing, guardrail),
    ),
    policies: policyLosses(memory.policies, step, existing),
    inAudit: inAudit(memory.inAudit, step),
  };
}
