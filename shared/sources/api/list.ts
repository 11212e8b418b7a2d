import { setImmediate } from 'node:timers/promises';
import { isJsonObject, MalformedError } from '../fields.ts';
import { type Item, type Kind, parseItem, qualifiedResource, versionPath } from '../parts/part.ts';
import { UnreadableError } from '../source.ts';
import { type Api, hasStatus } from './api.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const MAX_LIST_ATTEMPTS = 3;

export type ServedKind = Kind & { version: string };

export interface ListResult<T> {
  reduced: T[];
  resourceVersion: string;
}

interface Page {
  items: unknown[];
  resourceVersion: string;
  next: string;
}

async function getPage(api: Api, kind: ServedKind, query: Record<string, string>): Promise<Page> {
  const path = `${versionPath(kind.group, kind.version)}/${kind.plural}?${new URLSearchParams(query)}`;
  const body = await api.get(path, `list ${qualifiedResource(kind)}`, kind.metadataOnly && METADATA_ONLY);
  const expected =
    isJsonObject(body) &&
    (body.kind === `${kind.kind}List` || (kind.metadataOnly && body.kind === 'PartialObjectMetadataList'));
  if (!expected || !isJsonObject(body.metadata) || !(Array.isArray(body.items) || body.items === null)) {
    throw new UnreadableError(
      `The reply to "list ${qualifiedResource(kind)}" is not a ${kind.kind}List. Check that the address is the API server's.`,
    );
  }
  const { resourceVersion, continue: next, remainingItemCount } = body.metadata;
  if (next ? next === query.continue : remainingItemCount) {
    throw new UnreadableError(`The list of ${qualifiedResource(kind)} stops before its end.`);
  }
  return { items: body.items ?? [], resourceVersion: String(resourceVersion ?? ''), next: String(next ?? '') };
}

export async function currentVersion(api: Api, kind: ServedKind): Promise<string> {
  return (await getPage(api, kind, { limit: '1' })).resourceVersion;
}

/** Lists a kind to its end, at the given resourceVersion or else now, reducing each page as it arrives. */
export async function listOnce<T>(
  api: Api,
  kind: ServedKind,
  reduce: (item: Item) => T,
  at?: string,
): Promise<ListResult<T>> {
  const limit = String(kind.pageSize ?? 500);
  const reduced: T[] = [];
  let page = await getPage(api, kind, at ? { limit, resourceVersion: at, resourceVersionMatch: 'Exact' } : { limit });
  const { resourceVersion } = page;
  for (;;) {
    // Fetch the next page while this one is reduced. If reducing throws, that request is left to fail unobserved.
    const nextPage = page.next ? getPage(api, kind, { limit, continue: page.next }) : undefined;
    nextPage?.catch(() => undefined);
    await setImmediate();
    try {
      for (const object of page.items) reduced.push(reduce(parseItem(kind, object)));
    } catch (cause) {
      if (!(cause instanceof MalformedError)) throw cause;
      const message = `The list of ${qualifiedResource(kind)} holds a malformed object: ${cause.message}.`;
      throw new UnreadableError(message, { cause });
    }
    if (!nextPage) return { reduced, resourceVersion };
    page = await nextPage;
  }
}

/** Restarts a list whose continue token has expired (410). Going on with the new token would mix two instants. */
export async function restartIfExpired<T>(read: () => Promise<T>): Promise<T> {
  for (let start = 1; ; start++) {
    try {
      return await read();
    } catch (error) {
      if (!hasStatus(error, 410) || start === MAX_LIST_ATTEMPTS) throw error;
    }
  }
}
