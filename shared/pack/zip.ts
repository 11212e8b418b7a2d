import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import ZipStream from 'zip-stream';
import type { PackFile } from './file.ts';

/** Streams files as a zip that unpacks into one folder. */
export function zipPack(files: AsyncIterable<PackFile>, folder: string): Readable {
  const zip = new ZipStream();
  const add = promisify(zip.entry.bind(zip));
  const fail = (error: Error): unknown => zip.destroy(error);
  async function addAll(): Promise<void> {
    for await (const { path, content } of files) {
      await add(Readable.from(content, { objectMode: false }).on('error', fail), { name: `${folder}/${path}` });
    }
    zip.finalize();
  }
  addAll().catch(fail);
  return zip;
}
