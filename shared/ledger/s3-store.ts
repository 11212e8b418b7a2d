import { GetObjectCommand, PutObjectCommand, paginateListObjectsV2, S3ServiceException } from '@aws-sdk/client-s3';
import pRetry from 'p-retry';
import { messageOf } from '../input/errors.ts';
import { parseS3Url, s3Client } from './s3-client.ts';
import { type Store, StoreError } from './store.ts';

function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

export function s3Store(url: string): Store {
  const { bucket: Bucket, prefix } = parseS3Url(url);
  const client = s3Client();
  const failure = (doing: string, cause: unknown): StoreError =>
    new StoreError(`Cannot ${doing} the store ${url}: ${messageOf(cause)}`, { cause });
  return {
    location: url,

    async create(key, Body) {
      const put = new PutObjectCommand({ Bucket, Key: prefix + key, Body, IfNoneMatch: '*' });
      try {
        // 409 means that another write to the key is under way, and says nothing of who won.
        await pRetry(() => client.send(put), {
          retries: 6,
          minTimeout: 50,
          shouldRetry: ({ error }) => statusOf(error) === 409,
        });
        return true;
      } catch (cause) {
        if (statusOf(cause) === 412) return false;
        throw failure('write to', cause);
      }
    },

    async read(key) {
      try {
        const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: prefix + key }));
        return (await Body?.transformToByteArray()) ?? new Uint8Array();
      } catch (cause) {
        if (cause instanceof S3ServiceException && cause.name === 'NoSuchKey') return null;
        throw failure('read', cause);
      }
    },

    async list(folder) {
      const keys: string[] = [];
      try {
        for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix: `${prefix}${folder}/` })) {
          for (const { Key = '' } of page.Contents ?? []) if (!Key.endsWith('/')) keys.push(Key.slice(prefix.length));
        }
      } catch (cause) {
        throw failure('read', cause);
      }
      return keys.sort();
    },
  };
}
