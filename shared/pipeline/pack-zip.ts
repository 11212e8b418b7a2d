import { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { ZipFile } from 'yazl';
import type { PackFile } from './pack-file.ts';

/** Streams files as a zip that unpacks into one folder. */
export function zipPack(files: AsyncIterable<PackFile>, folder: string): Readable {
  const zip = new ZipFile();
  const output = zip.outputStream as Readable;
  async function addAll(): Promise<void> {
    for await (const { path, content } of files) {
      const stream = Readable.from(content, { objectMode: false });
      zip.addReadStream(stream, `${folder}/${path}`, { compress: !path.endsWith('.gz') });
      await finished(stream);
    }
    zip.end();
  }
  zip.on('error', (error: Error) => output.destroy(error));
  addAll().catch((error: Error) => output.destroy(error));
  return output;
}
