import type { Request } from './rules.ts';
import type { Rule } from './snapshot.ts';

/** The first few values, and how many were left out. */
export function formatList(values: readonly string[], most = 6, separator = ', '): string {
  const shown = values.slice(0, most).join(separator);
  return values.length > most ? `${shown} and ${values.length - most} more` : shown;
}

export function formatCount(count: number, noun: string, plural = `${noun}s`): string {
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${count === 1 ? noun : plural}`;
}

export function describeScope(namespace: string | null): string {
  return namespace ?? 'cluster-wide';
}

/** A resource as kubectl writes it: `secrets`, `deployments.apps`, `deployments.apps/scale`. */
export function describeResource(group: string, resource: string): string {
  return group === '' ? resource : resource.replace(/^[^/]*/, (name) => `${name}.${group}`);
}

export function describeRule(
  { verbs, apiGroups = [], resources = [], resourceNames, nonResourceURLs }: Rule,
  most = 8,
): string {
  const actions = verbs.includes('*') ? 'any verb' : formatList(verbs, most);
  if (nonResourceURLs) return `${actions} on URL ${formatList(nonResourceURLs, most)}`;
  const things = resources.includes('*') ? 'any resource' : formatList(resources, most);
  const groupNames = apiGroups.map((group) => group || 'core');
  const groups = apiGroups.includes('*') ? 'any API group' : formatList(groupNames, most);
  const where = groups === 'core' && things !== 'any resource' ? '' : ` in ${groups}`;
  return `${actions} on ${things}${where}${resourceNames ? ` named ${formatList(resourceNames, most)}` : ''}`;
}

export function describeRules(rules: Rule[]): string {
  const shown = rules.slice(0, 4).map((rule) => describeRule(rule));
  return shown.join('; ') + (rules.length > shown.length ? ` and ${rules.length - shown.length} more` : '');
}

export function describeRequest(request: Request): string {
  if ('path' in request) return `${request.verb} ${request.path}`;
  const named = request.name ? ` named ${request.name}` : '';
  const where = request.namespace === null ? 'cluster-wide' : `in namespace ${request.namespace}`;
  return `${request.verb} ${describeResource(request.group, request.resource)}${named} ${where}`;
}

/** Joins the parts that apply. The others are false, null or empty. */
export function joinPresent(parts: (string | false | null | undefined)[], separator = '; '): string {
  return parts.filter(Boolean).join(separator);
}

export function joinSentences(parts: Parameters<typeof joinPresent>[0]): string {
  return joinPresent(parts, ' ');
}

/** "a, b and c", of the parts that apply. */
export function joinWithAnd(parts: (string | false)[]): string {
  const present = parts.filter(Boolean);
  return joinPresent([present.slice(0, -1).join(', '), present.at(-1)], ' and ');
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A number with thousands separators. */
export function figure(count: number): string {
  return formatCount(count, '').replace(/ s?$/, '');
}
