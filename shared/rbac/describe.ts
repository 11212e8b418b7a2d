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
