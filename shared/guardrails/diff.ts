import { compareText } from '../rbac/collections.ts';
import { type GuardrailPart, partItems } from '../rbac/guardrail-parts.ts';
import {
  describeActions,
  describeException,
  describeLimitRange,
  describeNetworkPolicy,
  describePodSecurity,
  describeQuota,
} from './describe.ts';
import { policyName } from './kyverno.ts';
import { type GuardrailStep, NO_MEMORY, updateGuardrailMemory } from './memory.ts';
import { podSecurityIn } from './pod-security.ts';
import type { GuardrailSnapshot } from './protections.ts';
import { weakeningsIn } from './weakenings.ts';

export interface GuardrailChange {
  change: 'added' | 'removed' | 'changed';
  /** The object's kind, or PodSecurity for a namespace's labels. */
  kind: string;
  name: string;
  namespace: string | null;
  /** A short description of the object. The two are equal when the edit is not one that a description shows. */
  before: string | null;
  after: string | null;
  /** It is part of what `guardrail-weakened` reports. */
  weakened: boolean;
}

type ObjectId = Pick<GuardrailChange, 'name' | 'namespace'>;

/** One object, reduced to what the diff compares. */
interface ObjectSummary extends ObjectId {
  kind: string;
  state: string;
  /** Changes with edits that `state` does not show. */
  digest?: string;
  /** The name under which its weakening is reported. */
  guardrail?: string;
}

function summarize(
  kind: string,
  { name, namespace }: ObjectId,
  state: string,
  more?: Partial<ObjectSummary>,
): ObjectSummary {
  return { kind, name, namespace, state, ...more };
}

const SUMMARIZERS = {
  namespaces: ({ namespaces = [] }) =>
    namespaces.map((each) => {
      const state = describePodSecurity(podSecurityIn(each));
      return summarize('PodSecurity', { name: each.name, namespace: each.name }, state, { guardrail: 'pod-security' });
    }),
  quotas: ({ quotas = [] }) =>
    quotas.map((each) => summarize('ResourceQuota', each, describeQuota(each), { guardrail: 'quota' })),
  limitRanges: ({ limitRanges = [] }) =>
    limitRanges.map((each) => summarize('LimitRange', each, describeLimitRange(each))),
  networkPolicies: ({ networkPolicies = [] }) =>
    networkPolicies.map((each) =>
      summarize('NetworkPolicy', each, describeNetworkPolicy(each), each.allPods ? { guardrail: 'default-deny' } : {}),
    ),
  kyvernoPolicies: ({ kyvernoPolicies }) =>
    partItems(kyvernoPolicies).map((each) =>
      summarize(each.kind, each, `${describeActions(each)}${each.ready === false ? ', not ready' : ''}`, {
        digest: each.rules
          .map(({ digest }) => digest)
          .sort()
          .join(),
        guardrail: policyName(each),
      }),
    ),
  kyvernoExceptions: ({ kyvernoExceptions }) =>
    partItems(kyvernoExceptions).map((each) =>
      summarize('PolicyException', each, describeException(each), { digest: each.digest }),
    ),
} satisfies Partial<Record<GuardrailPart, (snapshot: GuardrailSnapshot) => ObjectSummary[]>>;

export const DIFFED_PARTS = Object.keys(SUMMARIZERS) as (keyof typeof SUMMARIZERS)[];

export function guardrailKey({ kind, name, namespace }: Pick<ObjectSummary, 'kind' | 'name' | 'namespace'>): string {
  return `${namespace ?? ''}/${kind}/${name}`;
}

function differs(old: ObjectSummary | undefined, now: ObjectSummary | undefined): boolean {
  // The deletion of a namespace is not reported as the removal of its Pod Security labels.
  if (old?.kind === 'PodSecurity' && !now) return false;
  return (old?.state ?? '') !== (now?.state ?? '') || old?.digest !== now?.digest;
}

/** Only parts that both snapshots have are compared, so the first reading of a part adds nothing. */
export function diffGuardrails(step: GuardrailStep): GuardrailChange[] {
  const parts = DIFFED_PARTS.filter(
    (part) => step.before[part] && step.after[part] && step.before[part] !== step.after[part],
  );
  const summariesByKey = (snapshot: GuardrailSnapshot): Map<string, ObjectSummary> =>
    new Map(parts.flatMap((part) => SUMMARIZERS[part](snapshot)).map((summary) => [guardrailKey(summary), summary]));
  const [before, after] = [summariesByKey(step.before), summariesByKey(step.after)];
  const changed = [...new Map([...before, ...after])].filter(([key]) => differs(before.get(key), after.get(key)));
  if (changed.length === 0) return [];
  const weakened = new Set(
    weakeningsIn(updateGuardrailMemory(NO_MEMORY, step)).map((each) => `${each.namespace}/${each.guardrail}`),
  );
  const changes = changed.map(([key, { kind, name, namespace }]): GuardrailChange => {
    const [old, now] = [before.get(key), after.get(key)];
    const states = { before: old?.state || null, after: now?.state || null };
    const change = states.before === null ? 'added' : states.after === null ? 'removed' : 'changed';
    // Only a network policy can take protection away by being added.
    const guardrail = old?.guardrail ?? (kind === 'NetworkPolicy' ? now?.guardrail : undefined);
    return { change, kind, name, namespace, ...states, weakened: weakened.has(`${namespace}/${guardrail}`) };
  });
  return changes.sort(
    (a, b) => Number(b.weakened) - Number(a.weakened) || compareText(guardrailKey(a), guardrailKey(b)),
  );
}
