import { groupBy } from '../rbac/collections.ts';
import type { Quota } from '../rbac/guardrail-parts.ts';
import type { Part, Snapshot } from '../rbac/snapshot.ts';
import { deniedByDefault } from './network.ts';
import { enforcedLevel, LEVELS } from './pod-security.ts';

export type GuardrailSnapshot = Omit<Snapshot, 'rbac'> & Partial<Pick<Snapshot, 'rbac'>>;

export const NAMESPACE_GUARDRAILS = ['pod-security', 'quota', 'default-deny'] as const;
export type NamespaceGuardrail = (typeof NAMESPACE_GUARDRAILS)[number];

/** What a guardrail enforces in each namespace. It names no objects, so renaming or splitting them changes nothing. */
export interface Protections {
  /** Undefined where the snapshot cannot say. */
  in(namespace: string): string[] | undefined;
  namespaces: string[];
}

/** A quota on `cpu` is one on `requests.cpu`. A cap on all pods also caps those of any scope. */
function capsOf({ hard, scopes }: Quota): string[] {
  const resources = Object.keys(hard).map((name) => name.replace(/^(cpu|memory|ephemeral-storage)$/, 'requests.$1'));
  return scopes ? resources : resources.flatMap((name) => [name, `${name}${ON_ALL_PODS}`]);
}

export const ON_ALL_PODS = ' on all pods';

function fromObjects<T extends { namespace: string }>(
  objects: T[] | undefined,
  give: (here: T[]) => string[],
): Protections {
  const byNamespace = groupBy(objects ?? [], ({ namespace }) => namespace);
  return { in: (namespace) => objects && give(byNamespace.get(namespace) ?? []), namespaces: [...byNamespace.keys()] };
}

export function protectionsOf(context: GuardrailSnapshot, guardrail: NamespaceGuardrail): Protections {
  if (guardrail === 'quota') return fromObjects(context.quotas, (quotas) => quotas.flatMap(capsOf));
  if (guardrail === 'default-deny') return fromObjects(context.networkPolicies, deniedByDefault);
  const levels = new Map(
    context.namespaces?.map((each) => [
      each.name,
      LEVELS.slice(1, LEVELS.indexOf(enforcedLevel(each) ?? 'privileged') + 1),
    ]),
  );
  return { in: (namespace) => levels.get(namespace), namespaces: [...levels.keys()] };
}

export interface Census {
  /** The namespaces that are known to be there. */
  present: Set<string>;
  isGone(namespace: string): boolean;
}

/** Imported files may lack Namespace objects, so any object in a namespace also shows that it exists. */
export function censusOf(context: GuardrailSnapshot, carried: readonly Part[] = []): Census {
  const fresh: GuardrailSnapshot = Object.fromEntries(
    Object.entries(context).filter(([part]) => !carried.includes(part as Part)),
  );
  const { namespaces, rbac, serviceAccounts, quotas, limitRanges, networkPolicies } = fresh;
  const present = new Set(namespaces?.map(({ name }) => name));
  for (const objects of [rbac?.bindings, serviceAccounts, quotas, limitRanges, networkPolicies]) {
    for (const { namespace } of objects ?? []) if (namespace !== null) present.add(namespace);
  }
  for (const { name, terminating } of namespaces ?? []) if (terminating) present.delete(name);
  return { present, isGone: (namespace) => namespaces !== undefined && !present.has(namespace) };
}
