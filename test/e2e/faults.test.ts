import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { openStore } from '../../shared/ledger/open-store.ts';
import { storeContract } from '../ledger/store-contract.ts';
import { BUNDLE, bundledIn, runProgram } from '../support/bundle.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import type { AwsServer } from '../support/servers/aws.ts';
import { startMinio } from '../support/servers/minio.ts';

const BEFORE = { prod: [bind('user:ana', 'edit', 'shop'), bind('user:cy', 'view')] };
const AFTER = { prod: [...BEFORE.prod, bind('user:ben', 'cluster-admin')] };
const ONE_ADDED = { added: 1, removed: 0, changed: 0, kept: 2 };

let minio: AwsServer;
beforeAll(async () => {
  minio = await startMinio();
  await new S3Client(minio.clientConfig).send(new CreateBucketCommand({ Bucket: 'evidence' }));
  for (const [name, value] of Object.entries(minio.env)) vi.stubEnv(name, value);
});
afterAll(() => minio?.stop());
const bucket = () => `s3://evidence/${randomUUID()}`;

/** A store with a baseline, and the arguments of the next run. */
async function started(store = 'store') {
  const project = newProject();
  const cli = bundledIn(project.dir);
  expect(await cli.run('snapshot', '--store', store, ...project.from(BEFORE))).toMatchObject({ code: 0, err: '' });
  return { project, cli, from: project.from(AFTER) };
}

describe('the S3 store', () => storeContract(() => openStore(bucket())));

test.each([
  ['a directory', () => 'store'],
  ['MinIO', bucket],
])('eight processes at once on %s all land, and count the change once', async (_, locate) => {
  const store = locate();
  const { cli, from } = await started(store);
  const runs = await Promise.all(Array.from({ length: 8 }, () => cli.json('snapshot', '--store', store, ...from)));
  expect(runs.map(({ run }) => run).sort()).toEqual([2, 3, 4, 5, 6, 7, 8, 9]);
  expect(runs.flatMap(({ clusters }) => clusters[0].grants)).toMatchObject([{ change: 'added', subject: 'user:ben' }]);
  expect(await cli.json('verify', '--store', store)).toMatchObject({ ok: true, entries: 9 });
});

/** A module for `node --import` that makes the nth file operation go wrong, before it or halfway through. */
function faultAt(nth, fault) {
  const source = `
    import fs from 'node:fs/promises';
    import { syncBuiltinESMExports } from 'node:module';
    let count = 0;
    for (const name of ['mkdir', 'writeFile', 'link', 'rm']) {
      const real = fs[name];
      fs[name] = async (...args) => {
        if (count++ !== ${nth}) return real(...args);
        if (name === 'writeFile') await real(args[0], args[1].subarray(0, 20));
        console.error('fault in ' + name);
        ${fault}
      };
    }
    syncBuiltinESMExports();`;
  return `data:text/javascript,${encodeURIComponent(source)}`;
}

test.each([
  ['kill -9', "process.kill(process.pid, 'SIGKILL');"],
  ['a full disk', "throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });"],
])('after %s at each write of a run, the store verifies and the change is counted once', async (_, fault) => {
  const { project, from } = await started();
  let nth = 0;
  for (; ; nth++) {
    const store = join(project.dir, `store-${nth}`);
    cpSync(project.store, store, { recursive: true });
    const { code, err } = await runProgram(process.execPath, [
      '--import',
      faultAt(nth, fault),
      BUNDLE,
      'snapshot',
      '--store',
      store,
      ...from,
    ]);
    if (!err.includes('fault in')) break;
    if (code) expect([code, err]).toEqual([2, expect.stringContaining('the disk is full')]);
    const { ok, entries } = await project.json('verify', '--store', store);
    const next = await project.at(new Date().toISOString()).json('snapshot', '--store', store, ...from);
    expect([ok, next.clusters[0].counts]).toEqual([
      true,
      entries === 1 ? ONE_ADDED : { ...ONE_ADDED, added: 0, kept: 3 },
    ]);
    expect((await project.json('verify', '--store', store)).ok).toBe(true);
  }
  expect(nth).toBeGreaterThan(20);
});

test('when S3 takes each write and its reply is lost, the run lands once', async () => {
  const store = bucket();
  const { project, cli, from } = await started(store);
  const cut = new Set();
  const proxy = createServer((asked, answer) => {
    const { method, headers, url } = asked;
    const onward = request(minio.endpoint + url, { method, headers }, (reply) => {
      if (method === 'PUT' && !cut.has(url)) {
        cut.add(url);
        reply.resume();
        answer.destroy();
      } else reply.pipe(answer.writeHead(reply.statusCode, reply.headers));
    });
    asked.pipe(onward);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => proxy.close());
  await once(proxy, 'listening');

  const lossy = bundledIn(project.dir, { AWS_ENDPOINT_URL: `http://127.0.0.1:${proxy.address().port}` });
  expect(await lossy.json('snapshot', '--store', store, ...from)).toMatchObject({
    run: 2,
    clusters: [{ counts: ONE_ADDED }],
  });
  expect([...cut].join()).toContain('/ledger/');
  expect(await cli.json('verify', '--store', store)).toMatchObject({ ok: true, entries: 2, uncovered: [] });
});

test('a bucket that does not exist is named in one line', async () => {
  const { code, err } = await bundledIn(newProject().dir).run('diff', '--store', 's3://absent/x');
  expect([code, err]).toEqual([2, expect.stringMatching(/^error: .*s3:\/\/absent\/x.*does not exist.*\n$/)]);
});
