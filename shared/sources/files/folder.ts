import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { errorCode, InputError } from '../../input/errors.ts';
import { checkSize } from '../../input/text.ts';

export const MANIFEST_NAME = /\.(json|ya?ml)$/i;

export interface InputFile {
  /** For messages. */
  name: string;
  /** Its place within the input, which stays the same when the whole input is moved. */
  key: string;
  modified: number;
  read(): Uint8Array;
}

function onDisk<T>(path: string, work: (path: string) => T): T {
  try {
    return work(path);
  } catch (cause) {
    const problem = errorCode(cause) === 'ENOENT' ? 'does not exist' : `cannot be read (${errorCode(cause)})`;
    throw new InputError(`${path} ${problem}. Check the path.`, { cause });
  }
}

/** The file itself, whatever its name, or every manifest at any depth of a folder. */
export function filesAt(root: string): InputFile[] {
  const visited = new Set<string>();

  function visit(path: string): InputFile[] {
    // A link to nothing matters only if it was meant to be a manifest.
    if (path !== root && !MANIFEST_NAME.test(path) && !existsSync(path)) return [];
    const stats = onDisk(path, (at) => statSync(at));
    if (!stats.isDirectory()) {
      if (path !== root && !MANIFEST_NAME.test(path)) return [];
      checkSize(path, stats.size);
      const read = (): Uint8Array => onDisk(path, (at) => readFileSync(at));
      return [{ name: path, key: relative(root, path), modified: stats.mtimeMs, read }];
    }
    // Links are followed, and may form a loop.
    const real = realpathSync(path);
    if (visited.has(real)) return [];
    visited.add(real);
    const names = onDisk(path, (at) => readdirSync(at)).filter((name) => name !== '.git' && !name.startsWith('._'));
    return names.sort().flatMap((name) => visit(join(path, name)));
  }
  return visit(root);
}
