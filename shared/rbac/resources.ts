import { InputError } from '../input/errors.ts';
import { KUBERNETES_DEFAULTS } from './defaults.ts';
import { describeResource } from './describe.ts';
import { type Request, VERBS } from './rules.ts';
import type { ApiResource, Snapshot } from './snapshot.ts';

/** A question as it was typed, in kubectl's words. */
export interface Question {
  verb: string;
  /** `deploy`, `deployments.apps`, `pods/exec`, `secrets/NAME` or `/metrics`. */
  resource: string;
  namespace?: string;
  name?: string;
  subresource?: string;
}

export interface ResolvedQuestion {
  request: Request;
  /** A RoleBinding can grant this. */
  namespaced: boolean;
  /** A word that neither Kubernetes nor any rule of this cluster knows, so that "no" may only mean a typing error. */
  unknown?: string;
}

function unlistedResource(group: string, name: string, namespaced: boolean, subresources: string[] = []): ApiResource {
  return { group, name, kind: '', aliases: [], namespaced, subresources };
}

/** The API server authorizes these, though it serves none of them. */
export const AUTHORIZATION_ONLY: ApiResource[] = [
  unlistedResource('', 'users', false),
  unlistedResource('', 'groups', false),
  unlistedResource('authentication.k8s.io', 'uids', false),
  unlistedResource('authentication.k8s.io', 'userextras', false),
  unlistedResource('certificates.k8s.io', 'signers', false),
];

/** Subresources that discovery leaves out, such as those that the kubelet asks about. */
const UNLISTED_SUBRESOURCES = [
  'status',
  'scale',
  'finalizers',
  'log',
  'metrics',
  'stats',
  'pods',
  'healthz',
  'configz',
];

function namedByRules({ rbac }: Snapshot, name: string): ApiResource[] {
  const named = rbac.roles
    .flatMap((role) => role.rules)
    .flatMap(({ apiGroups = [], resources = [] }) =>
      resources
        .filter((resource) => resource.split('/')[0] === name)
        .flatMap((resource) => apiGroups.map((group) => ({ group, subresources: resource.split('/').slice(1) }))),
    );
  return [...Map.groupBy(named, ({ group }) => group)].map(([group, uses]) => {
    const subresources = uses.flatMap((use) => use.subresources);
    return unlistedResource(group, name, true, subresources);
  });
}

function findResource(snapshot: Snapshot, name: string, group: string | undefined): ApiResource | undefined {
  const builtIn = KUBERNETES_DEFAULTS.discovery;
  const hasName = (resource: ApiResource): boolean =>
    (resource.name === name || resource.kind.toLowerCase() === name || resource.aliases.includes(name)) &&
    (group === undefined || resource.group === group);
  const served = [...AUTHORIZATION_ONLY, ...(snapshot.discovery?.resources ?? [])].filter(hasName);
  const found =
    [served, builtIn.resources.filter(hasName)].find((each) => each.length > 0) ??
    namedByRules(snapshot, name).filter(hasName);
  const specific = found.length > 1 ? found.filter((each) => each.group !== '*') : found;
  const best =
    specific.find((each) => each.group === '') ?? specific.find((each) => builtIn.groups.includes(each.group));
  if (best || specific.length < 2) return best ?? specific[0];
  const choices = specific.map((each) => describeResource(each.group, each.name)).join(' or ');
  throw new InputError(`"${name}" is ambiguous. Write ${choices}.`);
}

function unknownVerb({ rbac }: Snapshot, verb: string): string | undefined {
  const named = (): boolean => rbac.roles.some(({ rules }) => rules.some(({ verbs }) => verbs.includes(verb)));
  return verb === '*' || VERBS.has(verb) || verb.startsWith('impersonate') || named() ? undefined : `verb "${verb}"`;
}

/** In `pods/exec` the part after the slash is a subresource, and in `secrets/db` it is an object's name. */
function isSubresource(snapshot: Snapshot, resource: ApiResource, word: string): boolean {
  if (UNLISTED_SUBRESOURCES.includes(word) || ['*', 'userextras'].includes(resource.name)) return true;
  return [resource, ...namedByRules(snapshot, resource.name)].some(({ subresources }) => subresources.includes(word));
}

/** Turns a typed question into the request that the API server would really authorize. */
export function resolveQuestion(snapshot: Snapshot, question: Question): ResolvedQuestion {
  const { verb } = question;
  if (question.resource.startsWith('/')) return { request: { verb, path: question.resource }, namespaced: false };
  const [type = '', ...tail] = question.resource.split('/');
  // kubectl accepts NAME, NAME.GROUP and NAME.VERSION.GROUP.
  const [, typed = '', group] =
    /^([^.]*)(?:(?:\.v\d+(?:(?:alpha|beta)\d+)?)?(?:\.(.*))?)$/s.exec(type.toLowerCase()) ?? [];
  const found = typed === '*' ? unlistedResource(group ?? '', '*', true) : findResource(snapshot, typed, group);
  const resource = found ?? unlistedResource(group ?? '', typed, true);

  const after = tail.join('/');
  const subresource = question.subresource ?? (after && isSubresource(snapshot, resource, after) ? after : '');
  const name = question.name ?? (subresource === after ? '' : after);

  // A RoleBinding reaches no cluster-scoped object but its own Namespace, and the ClusterRoles it may bind.
  const ownNamespace =
    resource.group === '' &&
    resource.name === 'namespaces' &&
    (name !== '' || !['list', 'watch', 'create', 'deletecollection'].includes(verb));
  const namespaced = resource.namespaced || ownNamespace || (resource.name === 'clusterroles' && verb === 'bind');
  const namespace = (ownNamespace && name) || (namespaced && question.namespace) || null;
  return {
    request: {
      verb,
      group: resource.group,
      resource: subresource ? `${resource.name}/${subresource}` : resource.name,
      name: ownNamespace ? (namespace ?? '') : name,
      namespace,
    },
    namespaced,
    unknown: found || group !== undefined ? unknownVerb(snapshot, verb) : `resource "${type}"`,
  };
}
