import type { Quota } from '../rbac/guardrail-parts.ts';
import type { Part, Snapshot } from '../rbac/snapshot.ts';
import { deniedByDefault } from './network.ts';
import { enforcedLevel, POD_SECURITY_LEVELS } from './pod-security.ts';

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
function cappedResources({ hard, scopes }: Quota): string[] {
  const resources = Object.keys(hard).map((name) => name.replace(/^(cpu|memory|ephemeral-storage)$/, 'requests.$1'));
  return scopes ? resources : resources.flatMap((name) => [name, `${name}${ON_ALL_PODS}`]);
}

export const ON_ALL_PODS = ' on all pods';

function fromObjects<T extends { namespace: string }>(
  objects: T[] | undefined,
  give: (here: T[]) => string[],
): Protections {
  const byNamespace = Map.groupBy(objects ?? [], ({ namespace }) => namespace);
  return { in: (namespace) => objects && give(byNamespace.get(namespace) ?? []), namespaces: [...byNamespace.keys()] };
}

export function findProtections(snapshot: GuardrailSnapshot, guardrail: NamespaceGuardrail): Protections {
  if (guardrail === 'quota') return fromObjects(snapshot.quotas, (quotas) => quotas.flatMap(cappedResources));
  if (guardrail === 'default-deny') return fromObjects(snapshot.networkPolicies, deniedByDefault);
  const levels = new Map(
    snapshot.namespaces?.map((each) => [
      each.name,
      POD_SECURITY_LEVELS.slice(1, POD_SECURITY_LEVELS.indexOf(enforcedLevel(each) ?? 'privileged') + 1),
    ]),
  );
  return { in: (namespace) => levels.get(namespace), namespaces: [...levels.keys()] };
}

export interface ExistingNamespaces {
  /** The namespaces that are known to be there. */
  present: Set<string>;
  isGone(namespace: string): boolean;
}

/** Imported files may lack Namespace objects, so any object in a namespace also shows that it exists. */
export function existingNamespaces(snapshot: GuardrailSnapshot, carried: readonly Part[] = []): ExistingNamespaces {
  const fresh: GuardrailSnapshot = Object.fromEntries(
    Object.entries(snapshot).filter(([part]) => !carried.includes(part as Part)),
  );
  const { namespaces, rbac, serviceAccounts, quotas, limitRanges, networkPolicies } = fresh;
  const present = new Set(namespaces?.map(({ name }) => name));
  for (const objects of [rbac?.bindings, serviceAccounts, quotas, limitRanges, networkPolicies]) {
    for (const { namespace } of objects ?? []) if (namespace !== null) present.add(namespace);
  }
  for (const { name, terminating } of namespaces ?? []) if (terminating) present.delete(name);
  return { present, isGone: (namespace) => namespaces !== undefined && !present.has(namespace) };
}
