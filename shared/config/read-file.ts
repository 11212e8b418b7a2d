import { readFile, stat } from 'node:fs/promises';
import { errorCode, errorMessage, InputError } from '../input/errors.ts';
import { checkSize, decode, type TextFile } from '../input/text.ts';
import { openStore } from '../ledger/open-store.ts';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

async function bytesAt(location: string): Promise<Uint8Array | null> {
  if (!location.startsWith('s3://')) {
    checkSize(location, (await stat(location)).size);
    return readFile(location);
  }
  const slash = location.lastIndexOf('/');
  return (await openStore(location.slice(0, slash))).read(location.slice(slash + 1));
}

/** Reads a user's file from a path or an s3:// address. */
export async function readBytes(location: string): Promise<Uint8Array> {
  const bytes = await bytesAt(location).catch((cause: unknown) => {
    const code = errorCode(cause);
    throw code ? new InputError(`Cannot read ${location}: ${CAUSES[code] ?? errorMessage(cause)}.`, { cause }) : cause;
  });
  if (!bytes) throw new InputError(`Cannot read ${location}: there is no such object.`);
  return bytes;
}

export async function readText(location: string): Promise<TextFile> {
  return decode(location, await readBytes(location));
}
