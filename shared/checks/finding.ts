import { addTo, memo } from '../rbac/collections.ts';
import type { Via } from '../rbac/grants.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { Subject } from '../rbac/subject.ts';

/** Worst first. */
export const SEVERITIES = ['critical', 'high', 'medium', 'low'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Negative when `a` is the worse. */
export function compareSeverity(a: Severity, b: Severity): number {
  return SEVERITIES.indexOf(a) - SEVERITIES.indexOf(b);
}

export function lowerSeverity(severity: Severity): Severity {
  return SEVERITIES[SEVERITIES.indexOf(severity) + 1] ?? 'low';
}

/** One check firing for one subject in one scope of a cluster. No namespace means cluster-wide. */
export interface Finding {
  check: string;
  subject: Subject;
  namespace: string | null;
  severity: Severity;
  via: Via[];
  /** The permissions that make the check fire. An exception covers no more than these were at its approval. */
  rules: Rule[];
  /** All that the roles behind it allow. */
  held: Rule[];
  /** What it involves besides rules, such as workloads or namespaces. An exception does not cover later additions. */
  extent?: string[];
  detail?: string;
  /** The teams named by the owner label of the binding, then of the namespace. They may not exist in the config. */
  claims?: string[];
  /** `stock`: it is Kubernetes' own default. `standard`: it fits `template`. Neither counts as open. */
  accepted?: 'stock' | 'standard';
  template?: string;
}

export function findingKey({ check, subject, namespace }: Pick<Finding, 'check' | 'subject' | 'namespace'>): string {
  return `${check}/${namespace ?? ''}/${subject}`;
}

/** Returns a look-up of the items whose finding is about a subject in a scope. It is much quicker than one by key. */
export function bySubjectAndScope<T>(
  items: T[],
  getFinding: (item: T) => Finding,
): (subject: Subject, namespace: string | null) => T[] | undefined {
  const index = new Map<Subject, Map<string | null, T[]>>();
  for (const item of items) {
    const { subject, namespace } = getFinding(item);
    const scopes = memo(index, subject, () => new Map());
    addTo(scopes, namespace, item);
  }
  return (subject, namespace) => index.get(subject)?.get(namespace);
}
