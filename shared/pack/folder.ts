import { mkdir, open, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { namesInOutFolder } from '../delivery/out-folder.ts';
import { InputError } from '../input/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { PackFacts } from './derived.ts';
import { packFiles } from './pack.ts';
import { isLitter, PAGE } from './page/layout.ts';
import type { PackRequest } from './scope.ts';

export interface WrittenPack extends PackFacts {
  /** The absolute path of index.html. */
  page: string;
  files: number;
}

async function refuseIfUsed(folder: string): Promise<void> {
  const names = await namesInOutFolder(folder);
  if (!names.every(isLitter)) {
    throw new InputError(`${folder} is not empty, and a pack must hold nothing else. Give --out a new folder.`);
  }
}

/** Writes a pack into a new or empty folder. If that fails, it takes back what it wrote. */
export async function writePack(ledger: Ledger, folder: string, request: PackRequest): Promise<WrittenPack> {
  await refuseIfUsed(folder);
  const made: string[] = [];
  const facts: PackFacts[] = [];
  let files = 0;
  try {
    for await (const { path, content } of packFiles(ledger, request, (told) => facts.push(told))) {
      const target = join(folder, path);
      const parent = await mkdir(dirname(target), { recursive: true });
      const file = await open(target, 'wx');
      made.push(parent ?? target);
      await writeFile(file, content).finally(() => file.close());
      files++;
    }
  } catch (error) {
    for (const path of made) await rm(path, { recursive: true, force: true });
    throw error;
  }
  return { ...(facts[0] as PackFacts), page: resolve(folder, PAGE), files };
}
