import { groupBy, memo } from '../rbac/collections.ts';
import { formatList } from '../rbac/describe.ts';
import { ALL_RESOURCES, covers } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';

const ANYTHING = 'do anything to';
const ACTIONS = new Map([
  ['get', 'read'],
  ['list', 'read'],
  ['watch', 'read'],
  ['create', 'create'],
  ['update', 'change'],
  ['patch', 'change'],
  ['delete', 'delete'],
  ['deletecollection', 'delete'],
  ['*', ANYTHING],
]);
const ORDER = [...new Set(ACTIONS.values())];
const MOST_THINGS = 12;

/** Built-in resources are known by their names alone. Another group's "secrets" are not the cluster's. */
function thingOf(group: string, resource: string): string {
  if (resource === '*') return group === '*' ? 'everything' : `everything in the ${group || 'core'} API group`;
  const builtIn = /^(|\*|apps|batch|autoscaling|policy|extensions|.*\.k8s\.io)$/.test(group);
  return builtIn ? resource : `${resource} (${group})`;
}

function thingsOf({ apiGroups = [], resources = [], resourceNames, nonResourceURLs }: Rule): string[] {
  if (nonResourceURLs) return nonResourceURLs.map((url) => (url === '*' ? 'any server URL' : `the URL ${url}`));
  const named = resourceNames ? ` (only ${formatList(resourceNames, 4)})` : '';
  return apiGroups.flatMap((group) => resources.map((resource) => thingOf(group, resource) + named));
}

function phraseOf(actions: Set<string>): string {
  if (actions.has(ANYTHING)) return ANYTHING;
  const words = [...ORDER.filter((each) => actions.has(each)), ...[...actions].filter((each) => !ORDER.includes(each))];
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} and ${words.at(-1)}` : words.join('');
}

/** What a long list must not lose when it is cut short. */
const FOREMOST = [/^everything/, /^secrets/, /^(cluster)?role/, /^(pods(\/exec)?|deployments|nodes)$/];

function prominence(thing: string): number {
  const at = FOREMOST.findIndex((pattern) => pattern.test(thing));
  return at < 0 ? FOREMOST.length + Number(thing.includes('/')) : at;
}

/** What rules allow, for a reviewer who has never run kubectl. */
export function allowsInWords(rules: Rule[]): string {
  if (covers(rules, [ALL_RESOURCES])) return 'Can do anything.';
  const actions = new Map<string, Set<string>>();
  const unnamed = rules.filter(({ resourceNames }) => !resourceNames);
  for (const rule of rules) {
    if (rule.resourceNames && covers(unnamed, [rule])) continue;
    for (const thing of thingsOf(rule)) {
      for (const verb of rule.verbs) memo(actions, thing, () => new Set()).add(ACTIONS.get(verb) ?? verb);
    }
  }
  const ranked = [...actions].map(([thing, allowed]) => ({ thing, allowed, rank: prominence(thing) }));
  ranked.sort((a, b) => a.rank - b.rank);
  const sentences = [...groupBy(ranked, ({ allowed }) => phraseOf(allowed))].map(([phrase, same]) => {
    const things = same.map(({ thing }) => thing);
    return `Can ${phrase} ${formatList(things, MOST_THINGS)}.`;
  });
  return formatList(sentences, 20, ' ') || 'Allows nothing.';
}
