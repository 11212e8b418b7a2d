import { InputError } from '../../input/errors.ts';
import { type Api, StatusError } from '../api/api.ts';
import { collectParts } from '../api/collect.ts';
import type { SnapshotContent } from '../assemble.ts';
import { isJsonObject, type JsonObject } from '../fields.ts';
import { UnreadableError } from '../source.ts';

/** What the dump script writes: a server's replies by path, so that a dump is read by the code that reads servers. */
export const DUMP = { apiVersion: 'rbac-ledger.io/v1', kind: 'Dump' };

export function isDump(document: unknown): document is JsonObject {
  return (
    isJsonObject(document) && document.kind === DUMP.kind && String(document.apiVersion).startsWith('rbac-ledger.io/')
  );
}

export async function readDump(file: string, dump: JsonObject, ownerKey: string): Promise<SnapshotContent> {
  const { apiVersion, replies, host, complete } = dump;
  if (apiVersion !== DUMP.apiVersion) throw new InputError(`${file} is a dump of a newer format. Upgrade rbac-ledger.`);
  if (complete !== true || !isJsonObject(replies)) throw new InputError(`${file} is cut short. Take the dump again.`);
  const api: Api = {
    async get(path, action) {
      const reply = replies[path.replace(/\?.*/, '')];
      if (reply === undefined) throw new UnreadableError(`The dump script could not ${action}.`);
      if (reply === null) throw new StatusError(`The server had nothing for "${action}".`, 404);
      return reply;
    },
  };
  try {
    const { snapshot, gaps, forbidden, uid, kindsFound } = await collectParts({ api, host: String(host) }, ownerKey);
    return { snapshot, gaps, forbidden, uid, kindsFound };
  } catch (cause) {
    if (!(cause instanceof UnreadableError)) throw cause;
    throw new InputError(`${file} is not a whole dump. ${cause.message}`, { cause });
  }
}
