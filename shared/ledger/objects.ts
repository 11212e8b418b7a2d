import pMap from 'p-map';
import {
  compress,
  DOCUMENTS,
  decodeObject,
  expand,
  type Files,
  type ObjectKind,
  objectKey,
  objectText,
  type Ref,
  type StoredObjects,
  sha256,
} from './format.ts';
import { type Store, StoreError } from './store.ts';

/** JSON values, each kept under the hash of its content. */
export interface Objects {
  get<Kind extends ObjectKind>(hash: Ref<Kind>): Promise<StoredObjects[Kind]>;
  /** `covered` lists hashes that the ledger is known to hold already, for which nothing is written. */
  put<Kind extends ObjectKind>(
    kind: Kind,
    content: StoredObjects[Kind],
    covered?: readonly (string | null | undefined)[],
  ): Promise<Ref<Kind>>;
}

export type ObjectReader = Pick<Objects, 'get'>;

/** Objects that are written at once, and become evidence when an entry lists `files`. */
export interface Batch extends Objects {
  files: Files;
  /** Stores a PDF or the like as it is, and returns its key. */
  putDocument(bytes: Uint8Array, extension: string): Promise<Ref<'document'>>;
  /** Does work whose puts give their hash without waiting for the store. It ends when all of them are written. */
  overlapping<T>(work: (objects: Objects) => Promise<T>): Promise<T>;
}

export function objectHash<Kind extends string>(kind: Kind, content: unknown): Ref<Kind> {
  return sha256(objectText(kind, content)) as Ref<Kind>;
}

export async function readRequired(store: Store, key: string): Promise<Uint8Array> {
  const bytes = await store.read(key);
  if (!bytes) throw new StoreError(`${key} is missing from ${store.location}. Run \`rbac-ledger verify\`.`);
  return bytes;
}

export async function getObject<T>(store: Store, hash: string): Promise<T> {
  return decodeObject<T>(objectKey(hash), await readRequired(store, objectKey(hash)));
}

export function newBatch(store: Store): Batch {
  const files: Files = {};
  const writes = new Map<string, Promise<void>>();

  async function write(key: string, text: Buffer): Promise<void> {
    let bytes: Uint8Array = await compress(text);
    if (!(await store.create(key, bytes))) {
      // Another cluster, or a run that crashed, wrote it. The entry vouches for the bytes that are there.
      bytes = await readRequired(store, key);
      await expand(key, bytes);
    }
    files[key] = sha256(bytes);
  }

  async function begin<Kind extends ObjectKind>(
    kind: Kind,
    content: unknown,
    covered: readonly unknown[] = [],
  ): Promise<Ref<Kind>> {
    const text = objectText(kind, content);
    const hash = sha256(text) as Ref<Kind>;
    if (covered.includes(hash) || files[objectKey(hash)] || writes.has(hash)) return hash;
    const writing = write(objectKey(hash), text);
    writes.set(hash, writing);
    // Its failure is thrown to whoever waits for it, which may be much later.
    writing.catch(() => undefined);
    return hash;
  }

  async function get<T>(hash: string): Promise<T> {
    await writes.get(hash);
    return getObject(store, hash);
  }

  return {
    files,
    get,
    async put(kind, content, covered) {
      const hash = await begin(kind, content, covered);
      await writes.get(hash);
      return hash;
    },
    async overlapping(work) {
      const result = await work({ get, put: begin }).finally(() => Promise.allSettled(writes.values()));
      await Promise.all(writes.values());
      return result;
    },
    async putDocument(bytes, extension) {
      const hash = sha256(bytes);
      const key = `${DOCUMENTS}/${hash}.${extension}`;
      if (!(await store.create(key, bytes)) && sha256(await readRequired(store, key)) !== hash) {
        throw new StoreError(`${key} was edited: it does not match its name.`);
      }
      files[key] = hash;
      return key as Ref<'document'>;
    },
  };
}

/** Objects that are read from the store, and written only to memory. */
export interface MemoryObjects extends Objects {
  /** Fetches objects ahead of their use. They stay compressed until the reader that is returned is asked for them. */
  prefetch(hashes: string[]): Promise<ObjectReader>;
}

export function inMemoryObjects(store: Store): MemoryObjects {
  const held = new Map<string, unknown>();
  const get = async <T>(hash: string): Promise<T> => (held.get(hash) as T | undefined) ?? getObject<T>(store, hash);
  return {
    get,
    async put(kind, content) {
      const hash = objectHash(kind, content);
      held.set(hash, content);
      return hash;
    },
    async prefetch(hashes) {
      const stored = hashes.filter((hash) => !held.has(hash));
      const files = new Map(await pMap(stored, async (hash) => [hash, await readRequired(store, objectKey(hash))]));
      return {
        get(hash) {
          const bytes = files.get(hash);
          return bytes ? decodeObject(objectKey(hash), bytes) : get(hash);
        },
      };
    },
  };
}
