import { compareText } from '../rbac/collections.ts';
import { type GuardrailPart, itemsOf } from '../rbac/guardrail-parts.ts';
import {
  describeActions,
  describeException,
  describeLimitRange,
  describeNetworkPolicy,
  describePodSecurity,
  describeQuota,
} from './describe.ts';
import { policyName } from './kyverno.ts';
import { type GuardrailStep, NO_MEMORY, remember } from './memory.ts';
import { podSecurityIn } from './pod-security.ts';
import type { GuardrailSnapshot } from './protections.ts';
import { weakeningsIn } from './weakenings.ts';

export interface GuardrailChange {
  change: 'added' | 'removed' | 'changed';
  /** The object's kind, or PodSecurity for a namespace's labels. */
  kind: string;
  name: string;
  namespace: string | null;
  /** What it did, in a few words. The two are equal when only something finer was edited. */
  before: string | null;
  after: string | null;
  /** It is part of what `guardrail-weakened` reports. */
  weakened: boolean;
}

interface Fact extends Pick<GuardrailChange, 'kind' | 'name' | 'namespace'> {
  state: string;
  /** What else counts as a change. */
  finer?: string;
  /** The name under which its weakening is reported. */
  guardrail?: string;
}

function factOf(
  kind: string,
  { name, namespace }: Pick<Fact, 'name' | 'namespace'>,
  state: string,
  more?: Partial<Fact>,
): Fact {
  return { kind, name, namespace, state, ...more };
}

const FACTS = {
  namespaces: ({ namespaces = [] }) =>
    namespaces.map((each) => {
      const state = describePodSecurity(podSecurityIn(each));
      return factOf('PodSecurity', { name: each.name, namespace: each.name }, state, { guardrail: 'pod-security' });
    }),
  quotas: ({ quotas = [] }) =>
    quotas.map((each) => factOf('ResourceQuota', each, describeQuota(each), { guardrail: 'quota' })),
  limitRanges: ({ limitRanges = [] }) =>
    limitRanges.map((each) => factOf('LimitRange', each, describeLimitRange(each))),
  networkPolicies: ({ networkPolicies = [] }) =>
    networkPolicies.map((each) =>
      factOf('NetworkPolicy', each, describeNetworkPolicy(each), each.allPods ? { guardrail: 'default-deny' } : {}),
    ),
  kyvernoPolicies: ({ kyvernoPolicies }) =>
    itemsOf(kyvernoPolicies).map((each) =>
      factOf(each.kind, each, `${describeActions(each)}${each.ready === false ? ', not ready' : ''}`, {
        finer: each.rules
          .map(({ digest }) => digest)
          .sort()
          .join(),
        guardrail: policyName(each),
      }),
    ),
  kyvernoExceptions: ({ kyvernoExceptions }) =>
    itemsOf(kyvernoExceptions).map((each) =>
      factOf('PolicyException', each, describeException(each), { finer: each.digest }),
    ),
} satisfies Partial<Record<GuardrailPart, (context: GuardrailSnapshot) => Fact[]>>;

export const DIFFED_PARTS = Object.keys(FACTS) as (keyof typeof FACTS)[];

export function guardrailKey({ kind, name, namespace }: Pick<Fact, 'kind' | 'name' | 'namespace'>): string {
  return `${namespace ?? ''}/${kind}/${name}`;
}

/** Only parts that both snapshots have are compared, so the first reading of a part adds nothing. */
export function diffGuardrails(step: GuardrailStep): GuardrailChange[] {
  const parts = DIFFED_PARTS.filter(
    (part) => step.before[part] && step.after[part] && step.before[part] !== step.after[part],
  );
  const factsOf = (context: GuardrailSnapshot): Map<string, Fact> =>
    new Map(parts.flatMap((part) => FACTS[part](context)).map((fact) => [guardrailKey(fact), fact]));
  const [before, after] = [factsOf(step.before), factsOf(step.after)];
  let weakened: Set<string> | undefined;

  const changes = [...new Map([...before, ...after])].flatMap(
    ([key, { kind, name, namespace }]): GuardrailChange | [] => {
      const [old, now] = [before.get(key), after.get(key)];
      const [was, is] = [old?.state || null, now?.state || null];
      // Labels cannot be said to have gone from a namespace that is not there to be read.
      if ((was === is && old?.finer === now?.finer) || (kind === 'PodSecurity' && !now)) return [];
      weakened ??= new Set(
        weakeningsIn(remember(NO_MEMORY, step)).map((each) => `${each.namespace}/${each.guardrail}`),
      );
      // Only a network policy can take protection away by being added.
      const guardrail = old?.guardrail ?? (kind === 'NetworkPolicy' ? now?.guardrail : undefined);
      const change = was === null ? 'added' : is === null ? 'removed' : 'changed';
      return {
        change,
        kind,
        name,
        namespace,
        before: was,
        after: is,
        weakened: weakened.has(`${namespace}/${guardrail}`),
      };
    },
  );
  return changes.sort(
    (a, b) => Number(b.weakened) - Number(a.weakened) || compareText(guardrailKey(a), guardrailKey(b)),
  );
}
