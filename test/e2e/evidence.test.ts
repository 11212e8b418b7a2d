import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { CreateKeyCommand, GetPublicKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { S3 } from '@aws-sdk/client-s3';
import { strFromU8, unzipSync } from 'fflate';
import { expect, onTestFinished, test, vi } from 'vitest';
import { zipPack } from '../../shared/pack/zip.ts';
import { runProgram } from '../support/bundle.ts';
import { entryFile, writeKeys } from '../support/evidence.ts';
import { allow, bind, clusterRole, namespace, role } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { startKubernetes } from '../support/servers/kubernetes.ts';
import { startMinio } from '../support/servers/minio.ts';
import { startMoto } from '../support/servers/moto.ts';

async function using(starting) {
  const server = await starting;
  for (const [name, value] of Object.entries(server.env ?? {})) vi.stubEnv(name, value);
  onTestFinished(async () => {
    vi.unstubAllEnvs();
    await server.stop();
  });
  return server;
}

test('on S3, verify notices a delete marker and a second version, which Object Lock allows', async () => {
  const s3 = new S3((await using(startMinio())).clientConfig);
  const Bucket = 'evidence';
  await s3.createBucket({ Bucket, ObjectLockEnabledForBucket: true });
  const Rule = { DefaultRetention: { Mode: 'COMPLIANCE', Days: 1 } };
  await s3.putObjectLockConfiguration({ Bucket, ObjectLockConfiguration: { ObjectLockEnabled: 'Enabled', Rule } });
  const project = newProject();
  const store = ['--store', 's3://evidence/fleet'];
  for (const name of ['ana', 'bo']) await project.snapshot({ prod: [bind(`user:${name}`, 'edit')] }, ...store);
  const problems = async () =>
    (await project.json('verify', ...store)).problems.map(({ problem, file }) => [problem, file]);
  expect(await problems()).toEqual([]);
  await project.json('export', '--out', join(project.dir, 'pack'), ...store);
  expect(await project.json('verify', join(project.dir, 'pack'))).toMatchObject({ ok: true });

  // These come first in the listing, so the evidence is on its second page.
  for (let count = 0; count < 1000; count++) await s3.putObject({ Bucket, Key: `fleet/objects/-${count}`, Body: 'x' });
  const first = await s3.getObject({ Bucket, Key: `fleet/${entryFile(1)}` });
  const Key = `fleet/${Object.keys(JSON.parse(await first.Body.transformToString()).files)[0]}`;
  const { Body } = await s3.getObject({ Bucket, Key });
  await s3.putObject({ Bucket, Key, Body: await Body.transformToByteArray() });
  await s3.deleteObject({ Bucket, Key: `fleet/${entryFile(2)}` });
  const rewritten = ['second-version', Key.slice('fleet/'.length)];
  await project.snapshot({ prod: [bind('user:bo', 'edit')] }, ...store);
  expect(await problems()).toEqual([['delete-marker', entryFile(2)], ['second-version', entryFile(2)], rewritten]);
});

test('entries that KMS signed are checked with the public key alone', async () => {
  const moto = await using(startMoto());
  const kms = new KMSClient(moto.clientConfig);
  const { KeyMetadata } = await kms.send(new CreateKeyCommand({ KeySpec: 'ECC_NIST_P256', KeyUsage: 'SIGN_VERIFY' }));
  const { PublicKey } = await kms.send(new GetPublicKeyCommand({ KeyId: KeyMetadata.Arn }));
  const project = newProject({ signing: { kmsKey: KeyMetadata.Arn } });
  await project.snapshot({ prod: [bind('user:ana', 'edit')] });
  const pack = join(project.dir, 'pack');
  await project.json('export', '--out', pack);

  project.configure({ signing: { kmsKey: 'alias/none' } });
  expect(await project.run('cluster', 'retire', 'prod')).toMatchObject({
    code: 2,
    err: expect.stringContaining('alias/none'),
  });
  const key = project.write('kms.pub', `${Buffer.from(PublicKey).toString('base64')}\n`);
  for (const place of [project.store, pack]) {
    expect(await project.json('verify', place, '--key', key)).toMatchObject({ ok: true, entries: 1 });
    expect(await project.json('verify', place, '--key', writeKeys(project, 'other').publicFile)).toMatchObject({
      ok: false,
    });
  }
});

test("kubectl and a real server take a pack's YAML, and sha256sum its checksums", async () => {
  const server = await using(startKubernetes());
  const subjects = ['user:no', 'group:<b>0123</b>', 'serviceaccount:shop/default'];
  await server.create([
    namespace('shop'),
    role('shop', 'on', allow('get', 'core', 'secrets', ['1e3', 'y', '0o7'])),
    bind(subjects, 'Role/on', 'shop'),
    clusterRole('empty'),
  ]);
  const project = newProject().at(new Date().toISOString());
  await project.json('snapshot', '--kubeconfig', server.kubeconfig);
  const pack = join(project.dir, 'pack');
  await project.json('export', '--out', pack);
  const listed = await server.kubectl([
    'replace',
    '--dry-run=server',
    '-R',
    '-f',
    join(pack, 'snapshots'),
    '-o',
    'name',
  ]);
  const live = await server.kubectl(['get', 'roles,rolebindings,clusterroles,clusterrolebindings', '-A', '-o', 'name']);
  expect(listed.trim().split('\n').sort()).toEqual(live.trim().split('\n').sort());
  expect(await runProgram('sha256sum', ['--check', '--strict', '--quiet', 'SHA256SUMS'], { cwd: pack })).toMatchObject({
    code: 0,
  });
});

test('the recipes of docs/store.md work, and fail on an edit', async () => {
  const project = newProject();
  const { keyFile } = writeKeys(project, 'store/ledger', 'ec', { namedCurve: 'P-256' });
  project.configure({ signing: { keyFile } });
  for (const name of ['ana', 'bo']) await project.snapshot({ production: [bind(`user:${name}`, 'edit')] });
  const page = readFileSync(new URL('../../docs/store.md', import.meta.url), 'utf8');
  const script = [...page.slice(page.indexOf('## By hand')).matchAll(/```sh\n(.*?)```/gs)]
    .map(([, block]) => block)
    .join('');
  const run = () => runProgram('bash', ['--norc', '-euo', 'pipefail', '-c', script], { cwd: project.store });
  const { code, out, err } = await run();
  expect([code, err]).toEqual([0, '']);
  for (const part of ['user:bo', 'Verified OK', (await project.json('verify')).head]) expect(out).toContain(part);
  expect(out).not.toContain('BROKEN');
  project.write(
    `store/${entryFile(1)}`,
    readFileSync(join(project.store, entryFile(1)), 'utf8').replace('manual', 'recheck'),
  );
  expect((await run()).out).toContain('BROKEN');
});

// Only ZIP64 can count past 65,535. fflate goes by that count, which Python's zipfile ignores.
test('a zip of 65,600 files has them all', async () => {
  const files = Array.from({ length: 65_600 }, (_, index) => ({ path: `${index}`, content: [`file ${index}`] }));
  const unzipped = unzipSync(await buffer(zipPack(files, 'pack')));
  expect([Object.keys(unzipped).length, strFromU8(unzipped['pack/65599'])]).toEqual([65_600, 'file 65599']);
});
