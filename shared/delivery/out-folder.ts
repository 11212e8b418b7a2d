import { readdir } from 'node:fs/promises';
import { errorCode, InputError } from '../input/errors.ts';

/** The names in the folder given as `--out`, which need not exist yet. A file there, or on the way there, is refused. */
export function namesInOutFolder(folder: string): Promise<string[]> {
  return readdir(folder).catch((cause: unknown) => {
    if (errorCode(cause) === 'ENOENT') return [];
    if (errorCode(cause) !== 'ENOTDIR') throw cause;
    throw new InputError(`${folder} is a file, or lies under one. Give --out a folder.`, { cause });
  });
}
