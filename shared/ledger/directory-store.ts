import { randomUUID } from 'node:crypto';
import { link, mkdir, open, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errorCode, errorMessage } from '../input/errors.ts';
import { type Store, StoreError } from './store.ts';

async function syncFolder(path: string): Promise<void> {
  // Windows cannot open a folder, and NTFS journals its entries.
  if (process.platform === 'win32') return;
  await using folder = await open(path, 'r');
  await folder.sync();
}

export function directoryStore(root: string): Store {
  const failure = (doing: string, cause: unknown): StoreError => {
    const why = errorCode(cause) === 'ENOSPC' ? 'the disk is full' : errorMessage(cause);
    return new StoreError(`Cannot ${doing} the store ${root}: ${why}`, { cause });
  };
  const orWhenMissing =
    <T>(value: T) =>
    (cause: unknown): T => {
      if (errorCode(cause) === 'ENOENT') return value;
      throw failure('read', cause);
    };
  return {
    location: root,

    // A hard link gives the finished file its name in one step, and unlike a rename it never replaces another.
    async create(key, bytes) {
      const path = join(root, key);
      const draft = join(dirname(path), `.${randomUUID()}.tmp`);
      try {
        await mkdir(dirname(path), { recursive: true });
        await writeFile(draft, bytes, { flush: true });
        await link(draft, path);
        await syncFolder(dirname(path));
        return true;
      } catch (cause) {
        if (errorCode(cause) === 'EEXIST' && (cause as NodeJS.ErrnoException).syscall === 'link') return false;
        throw failure('write to', cause);
      } finally {
        await rm(draft, { force: true }).catch(() => undefined);
      }
    },

    read: (key) => readFile(join(root, key)).catch(orWhenMissing(null)),

    async list(folder) {
      const names = await readdir(join(root, folder)).catch(orWhenMissing<string[]>([]));
      return names.flatMap((name) => (name.startsWith('.') ? [] : `${folder}/${name}`)).sort();
    },
  };
}
