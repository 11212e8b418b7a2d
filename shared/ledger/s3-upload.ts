import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdtempDisposable, stat, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PutObjectCommand, S3ServiceException } from '@aws-sdk/client-s3';
import { parseS3Url, s3Client } from './s3-client.ts';

/** Writes a file too large for memory, unless its key is taken. S3 wants its length first, so it goes by way of disk. */
export async function createLarge(url: string, key: string, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const { bucket: Bucket, prefix } = parseS3Url(url);
  await using folder = await mkdtempDisposable(join(tmpdir(), 'rbac-ledger-'));
  try {
    const file = join(folder.path, 'upload');
    await writeFile(file, chunks);
    const hash = createHash('sha256');
    for await (const chunk of createReadStream(file)) hash.update(chunk);
    const facts = { ContentLength: (await stat(file)).size, ChecksumSHA256: hash.digest('base64') };
    const put = { Bucket, Key: prefix + key, Body: createReadStream(file), IfNoneMatch: '*', ...facts };
    await s3Client().send(new PutObjectCommand(put));
  } catch (error) {
    if (!(error instanceof S3ServiceException && error.$metadata.httpStatusCode === 412)) throw error;
  }
}
