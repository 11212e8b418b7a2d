import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '../shared/input/errors.ts';
import type { Count, Review } from '../shared/records/review.ts';
import { countRows } from '../shared/review/result.ts';
import { type OwnerSheet, ownerSheets } from '../shared/review/sheet.ts';

export interface WrittenSheet extends Count {
  owner: string | null;
  file: string;
  /** The file there is not the blank sheet, so it may hold someone's work and was not touched. */
  leftAlone: boolean;
}

async function writeSheet({ owner, name, rows, text }: OwnerSheet, dir: string): Promise<WrittenSheet> {
  const file = join(dir, name);
  const sheet = { owner, file, ...countRows(rows) };
  try {
    await writeFile(file, text, { flag: 'wx' });
    return { ...sheet, leftAlone: false };
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
    return { ...sheet, leftAlone: (await readFile(file, 'utf8')) !== text };
  }
}

export async function writeSheets(review: Review, dir: string): Promise<WrittenSheet[]> {
  await mkdir(dir, { recursive: true });
  const written: WrittenSheet[] = [];
  for (const sheet of ownerSheets(review)) written.push(await writeSheet(sheet, dir));
  return written;
}
