import { remembered } from '../rbac/collections.ts';
import { KUBERNETES_DEFAULTS } from '../rbac/defaults.ts';
import { AUTHORIZATION_ONLY } from '../rbac/resources.ts';
import { VERBS } from '../rbac/rules.ts';
import type { Discovery, Rule } from '../rbac/snapshot.ts';

/** Constrained impersonation is authorized against these, under authentication.k8s.io. */
const IDENTITIES = ['users', 'groups', 'serviceaccounts', 'nodes'];

function isMalformed(value: string): boolean {
  return value !== '*' && (value !== value.toLowerCase() || /[*\s]/.test(value));
}

/** Returns a function that says why a rule grants nothing in a cluster, or nothing if it may grant something. */
export function whyIneffective(discovery: Discovery | undefined): (rule: Rule) => string | undefined {
  const served = Map.groupBy([...(discovery?.resources ?? []), ...AUTHORIZATION_ONLY], (resource) => resource.group);
  const isLive = (group: string): boolean =>
    group === '*' || !discovery || served.has(group) || discovery.groups.includes(group);
  // Operators authorize against made-up resources in their own groups, so only built-in groups are fully listed.
  const complete = new Set(
    discovery?.resources
      .map(({ group }) => group)
      .filter((group) => KUBERNETES_DEFAULTS.discovery.groups.includes(group)),
  );
  const lacks = (group: string, resource: string): boolean => {
    const [name = ''] = resource.split('/');
    if (name === '*' || (group === 'authentication.k8s.io' && IDENTITIES.includes(name))) return false;
    return complete.has(group) && !served.get(group)?.some((each) => each.name === name);
  };

  const isResource = remembered(
    (resource: string) => !isMalformed(resource.replace(/^\*\/(?=[^*])|(?<=^userextras)\/.*/, '')),
  );
  const isGroup = remembered((group: string) => !isMalformed(group) && !/^(core|v1)$|\//.test(group));

  return ({ verbs, apiGroups = [], resources = [], resourceNames, nonResourceURLs }) => {
    if (verbs.every((verb) => !VERBS.has(verb) && VERBS.has(verb.toLowerCase()))) return 'verbs must be in lower case';
    if (nonResourceURLs) return undefined;
    if (resourceNames?.every((name) => name === '*')) return '* is not a wildcard in resourceNames';

    const named = resources.filter(isResource);
    if (named.length === 0) return `${resources[0]} matches no resource`;
    const groups = apiGroups.filter(isGroup);
    if (groups.length === 0) return `${apiGroups[0]} is not an API group`;
    const live = groups.filter(isLive);
    if (live.length === 0) return `this cluster does not serve ${groups[0]}`;
    if (live.some((group) => named.some((resource) => !lacks(group, resource)))) return undefined;
    return `${live[0] || 'the core group'} has no ${named[0]}`;
  };
}
