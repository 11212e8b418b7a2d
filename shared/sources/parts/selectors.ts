import { sortedSet } from '../../rbac/collections.ts';
import type { Reach } from '../../rbac/guardrail-parts.ts';
import { fieldsAt, mappingsAt, textAt, textsAt } from '../fields.ts';

/** The server gives every namespace this label, so it is the one that can be judged without collecting labels. */
const NAME_LABEL = 'kubernetes.io/metadata.name';

interface Requirement {
  key: string;
  operator: string;
  values: string[];
}

function requirementsOf(selector: unknown): Requirement[] {
  const { matchLabels, matchExpressions } = fieldsAt(selector, 'a selector');
  const labels = Object.entries(fieldsAt(matchLabels, 'matchLabels'));
  return [
    ...labels.map(([key, value]) => ({ key, operator: 'In', values: [textAt(value, 'matchLabels')] })),
    ...mappingsAt(matchExpressions, 'matchExpressions').map(({ key, operator, values }) => ({
      key: textAt(key, 'key'),
      operator: textAt(operator, 'operator'),
      values: sortedSet(textsAt(values, 'values')),
    })),
  ];
}

export function selectsAll(selector: unknown): boolean {
  return requirementsOf(selector).length === 0;
}

/** The namespaces that fit one of the patterns, if there are any, and the selector. */
export function reachOf(patterns: unknown, namespaceSelector: unknown): Reach {
  const reach: Reach = {};
  const named = sortedSet(textsAt(patterns, 'namespaces'));
  if (named.length > 0) reach.namespaces = named;
  const others: string[] = [];
  for (const { key, operator, values } of requirementsOf(namespaceSelector)) {
    if (key === NAME_LABEL && operator === 'NotIn') reach.except = sortedSet([...(reach.except ?? []), ...values]);
    else if (key === NAME_LABEL && operator === 'In' && !reach.namespaces) reach.namespaces = values;
    else others.push(`${key} ${operator} ${values.join(',')}`.trim());
  }
  if (others.length > 0) reach.selector = others.sort().join(' and ');
  return reach;
}
