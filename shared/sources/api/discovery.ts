import pMap from 'p-map';
import { compareText, sortedSet } from '../../rbac/collections.ts';
import type { ApiResource, Discovery } from '../../rbac/snapshot.ts';
import { type JsonObject, MalformedError, objectAt, objectsAt, textAt, textsAt, validate } from '../fields.ts';
import { type Kind, versionPath } from '../parts/part.ts';
import { UnreadableError } from '../source.ts';
import { type Api, attempt } from './api.ts';

const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList,`)
  .join('')
  .concat('application/json');
const ACTION = 'read API discovery';

export interface ServedApi {
  discovery: Discovery;
  /** The preferred version of a kind, or nothing if it is not served. Throws if its group could not be listed. */
  preferredVersion(kind: Kind): string | undefined;
}

interface GroupVersion {
  group: string;
  version: string;
  /** Null if they could not be listed, as when an aggregated API server is down. */
  resources: ApiResource[] | null;
}

export async function discoverApi(api: Api): Promise<ServedApi> {
  try {
    return indexVersions((await Promise.all(['/api', '/apis'].map((root) => versionsUnder(api, root)))).flat());
  } catch (cause) {
    if (!(cause instanceof MalformedError)) throw cause;
    throw new UnreadableError(`API discovery is malformed: ${cause.message}.`, { cause });
  }
}

/** Both forms of discovery list the versions of a group in order of preference. */
async function versionsUnder(api: Api, root: string): Promise<GroupVersion[]> {
  const body = objectAt(await api.get(root, ACTION, AGGREGATED), root);
  if (body.kind === 'APIGroupDiscoveryList') return objectsAt(body.items, 'items').flatMap(aggregatedGroup);
  if (body.kind === 'APIVersions') return [await plainVersion(api, '', 'v1')];
  validate(body.kind === 'APIGroupList', `${root} is not a list of API groups`);
  const pairs = objectsAt(body.groups, 'groups').flatMap(({ name, versions }) =>
    objectsAt(versions, 'versions').map(({ version }) => [textAt(name, 'name'), textAt(version, 'version')] as const),
  );
  return pMap(pairs, ([group, version]) => plainVersion(api, group, version), { concurrency: 8 });
}

function aggregatedGroup({ metadata, versions }: JsonObject): GroupVersion[] {
  const group = textAt(objectAt(metadata, 'metadata').name, 'name');
  const toResource = (raw: JsonObject): ApiResource => ({
    group,
    name: textAt(raw.resource, 'resource'),
    kind: textAt(objectAt(raw.responseKind, 'responseKind').kind, 'kind'),
    aliases: [textAt(raw.singularResource, 'singularResource'), ...textsAt(raw.shortNames, 'shortNames')],
    namespaced: raw.scope === 'Namespaced',
    subresources: objectsAt(raw.subresources, 'subresources').map((each) => textAt(each.subresource, 'subresource')),
  });
  return objectsAt(versions, 'versions').map(({ version, freshness, resources }) => ({
    group,
    version: textAt(version, 'version'),
    resources: freshness === 'Stale' ? null : objectsAt(resources, 'resources').map(toResource),
  }));
}

async function plainVersion(api: Api, group: string, version: string): Promise<GroupVersion> {
  const reply = await attempt(() => api.get(versionPath(group, version), ACTION));
  const body = reply instanceof UnreadableError ? {} : objectAt(reply, 'a list of resources');
  if (body.kind !== 'APIResourceList') return { group, version, resources: null };
  const resources = objectsAt(body.resources, 'resources').map((raw): ApiResource => {
    const [name = '', ...subresources] = textAt(raw.name, 'name').split('/');
    const own = subresources.length === 0 ? raw : {};
    const aliases = [textAt(own.singularName, 'singularName'), ...textsAt(own.shortNames, 'shortNames')];
    return { group, name, kind: textAt(own.kind, 'kind'), aliases, namespaced: raw.namespaced === true, subresources };
  });
  return { group, version, resources };
}

function mergeResources(first: ApiResource, other: ApiResource): ApiResource {
  // Servers before 1.27 leave singular names empty, and kubectl then takes the kind.
  const aliases = sortedSet([...first.aliases, ...other.aliases, other.kind.toLowerCase()].filter(Boolean));
  const subresources = sortedSet([...first.subresources, ...other.subresources]);
  return { ...first, kind: first.kind || other.kind, aliases, subresources };
}

function indexVersions(versions: GroupVersion[]): ServedApi {
  const found = new Map<string, { version: string; resource: ApiResource }>();
  for (const { group, version, resources } of versions) {
    for (const each of resources ?? []) {
      const key = `${group}/${each.name}`;
      const first = found.get(key) ?? { version, resource: each };
      found.set(key, { version: first.version, resource: mergeResources(first.resource, each) });
    }
  }
  const resources = [...found.values()]
    .map(({ resource }) => resource)
    .sort((a, b) => compareText(a.group, b.group) || compareText(a.name, b.name));
  const hasCore = resources.some(({ group }) => group === '');
  validate(hasCore, 'the core group is not listed');

  function preferredVersion({ group, plural }: Kind): string | undefined {
    const version = found.get(`${group}/${plural}`)?.version;
    if (!version && versions.some((each) => each.group === group && each.resources === null)) {
      throw new UnreadableError(`The API group ${group} is registered, but its resources could not be listed.`);
    }
    return version;
  }
  return { discovery: { groups: sortedSet(versions.map(({ group }) => group)), resources }, preferredVersion };
}
