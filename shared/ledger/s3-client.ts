import { S3Client } from '@aws-sdk/client-s3';
import { InputError } from '../input/errors.ts';

/** `prefix` is empty or ends in a slash. */
export function parseS3Url(url: string): { bucket: string; prefix: string } {
  const [, bucket, path = ''] = /^s3:\/\/([^/]+)\/*(.*?)\/*$/.exec(url) ?? [];
  if (!bucket) throw new InputError(`"${url}" names no bucket. Write s3://BUCKET/PREFIX.`);
  return { bucket, prefix: path && `${path}/` };
}

/** Credentials, region and endpoint all come from the SDK's own settings. */
export function s3Client(): S3Client {
  return new S3Client({
    // MinIO and its like serve buckets under one host name.
    forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL),
    followRegionRedirects: true,
    maxAttempts: 5,
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 },
  });
}
