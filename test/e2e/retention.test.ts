import {
  CreateBucketCommand,
  GetObjectRetentionCommand,
  PutObjectRetentionCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { openStore } from '../../shared/ledger/open-store.ts';
import { extendRetention } from '../../shared/run/retention.ts';
import { entryFile } from '../support/evidence.ts';
import { clusterPolicy } from '../support/guardrails.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { startMinio } from '../support/servers/minio.ts';

test('all that an unchanged run reuses is locked as long as its entry, the memory of guardrails too', async () => {
  const minio = await startMinio();
  onTestFinished(minio.stop);
  for (const [name, value] of Object.entries(minio.env)) vi.stubEnv(name, value);
  const s3 = new S3Client(minio.clientConfig);
  const Bucket = 'evidence';
  await s3.send(new CreateBucketCommand({ Bucket, ObjectLockEnabledForBucket: true }));
  const project = Object.assign(newProject(), { store: `s3://${Bucket}` });
  const prod = [bind('user:ana', 'edit'), clusterPolicy('no-root', 'Audit')];
  await project.snapshot({ prod });
  await project.snapshot({ prod });

  const Retention = { Mode: 'GOVERNANCE', RetainUntilDate: new Date('2099-01-01') };
  await s3.send(new PutObjectRetentionCommand({ Bucket, Key: entryFile(2), Retention }));
  const ledger = openLedger(await openStore(project.store));
  await extendRetention(ledger, 2, 2);

  const { files, state } = await ledger.entry(1);
  const { memory } = (await ledger.get(state)).clusters[0].snapshot;
  const reused = Object.keys(files).filter((key) => !key.includes(state));
  expect(reused).toContain(`objects/${memory}.json.gz`);
  for (const Key of reused)
    expect((await s3.send(new GetObjectRetentionCommand({ Bucket, Key }))).Retention, Key).toEqual(Retention);
});
