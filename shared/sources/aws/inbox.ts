import { posix } from 'node:path';
import { GetObjectCommand, paginateListObjectsV2 } from '@aws-sdk/client-s3';
import { checkSize } from '../../input/text.ts';
import { parseS3Url, s3Client } from '../../ledger/s3-client.ts';
import { startDeadline } from '../deadline.ts';
import { MANIFEST_NAME } from '../files/folder.ts';
import { importFiles } from '../files/read-files.ts';
import { NoDumpError, type Reading, type ReadOptions, type Source } from '../source.ts';
import { callAws } from './call.ts';

export async function readInbox(
  { location, namespace }: Extract<Source, { kind: 'inbox' }>,
  options: ReadOptions,
): Promise<Reading> {
  const { bucket, prefix } = parseS3Url(location);
  const client = s3Client();
  const deadline = startDeadline(options.timeoutMs);
  try {
    const newest = await callAws(deadline, `list ${location}`, async (abort) => {
      let found: { key: string; size: number; modified: number } | undefined;
      for await (const page of paginateListObjectsV2({ client }, { Bucket: bucket, Prefix: prefix }, abort)) {
        for (const { Key: key = '', Size: size = 0, LastModified } of page.Contents ?? []) {
          const modified = Number(LastModified);
          if (MANIFEST_NAME.test(key) && modified >= (found?.modified ?? 0)) found = { key, size, modified };
        }
      }
      return found;
    });
    if (!newest) throw new NoDumpError(`There is no .json, .yaml or .yml dump under ${location}.`);

    const { key, size, modified } = newest;
    const name = `s3://${bucket}/${key}`;
    checkSize(name, size);
    const bytes = await callAws(deadline, `read ${name}`, async (abort) => {
      const { Body } = await client.send(new GetObjectCommand({ Bucket: bucket, Key: key }), abort);
      return (await Body?.transformToByteArray()) ?? new Uint8Array();
    });
    // A dump is no newer than its upload, however often it is read.
    const takenAt = new Date(Math.min(modified, options.now().getTime())).toISOString();
    const file = { name, key, modified, read: () => bytes };
    return await importFiles([file], { path: name, name: posix.basename(key), namespace, takenAt }, options);
  } finally {
    deadline.end();
  }
}
