import { appendFileSync, cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { digest, entryFile, filesIn, resum } from '../support/evidence.ts';
import { newProject } from '../support/project.ts';
import { reportOn } from '../support/reports.ts';
import { newFleet, withAdmins } from './support.ts';

const fixture = (name) => fileURLToPath(new URL(`../fixtures/${name}`, import.meta.url));
const ACCUSATION = /\b(edited|missing|FAILED)\b/;

async function ownPack() {
  const project = newFleet();
  await project.on('11-01').snapshot({ prod: withAdmins('user:ann@example.com') });
  const { folder } = await project.on('12-01').pack('2026-11');
  return { project, folder };
}

/** A pack as another build of this version would label it. */
async function otherBuildsPack() {
  const { project, folder } = await ownPack();
  const scope = JSON.parse(readFileSync(join(folder, 'pack.json'), 'utf8'));
  const build = (scope.build ?? '0').replace(/.$/, (last) => (last === '0' ? '1' : '0'));
  writeFileSync(join(folder, 'pack.json'), `${JSON.stringify({ ...scope, build }, null, 2)}\n`);
  resum(folder);
  return { project, folder };
}

async function firstReleasesPack() {
  const project = newProject().at('2027-01-06T09:00:00Z');
  const folder = join(project.dir, 'pack');
  cpSync(fixture('pack-0.1.0'), folder, { recursive: true });
  return { project, folder };
}

describe('a pack of this build', () => {
  test('names the build, and verifies', async () => {
    const [first, second] = [await ownPack(), await ownPack()];
    const buildOf = ({ folder }) => JSON.parse(readFileSync(join(folder, 'pack.json'), 'utf8')).build;
    expect(buildOf(first)).toEqual(expect.stringMatching(/^\S{8,}$/));
    expect(buildOf(second)).toBe(buildOf(first));
    expect((await first.project.run('verify', first.folder)).code).toBe(0);
  });

  test('fails when a derived file is edited, even with new checksums', async () => {
    const { project, folder } = await ownPack();
    appendFileSync(join(folder, 'index.html'), ' ');
    resum(folder);
    expect((await project.run('verify', folder)).code).toBe(1);
  });
});

test.each([
  ['words its page differently', 'index.html', (path) => appendFileSync(path, ' ')],
  ['lays out a table differently', 'findings.csv', (path) => appendFileSync(path, '\r\n')],
  ['does not write a file', 'guardrails.csv', (path) => rmSync(path)],
  ['writes another file', 'notes.txt', (path) => writeFileSync(path, 'Notes\n')],
])('where another build %s, that file is unproven', async (_, file, differ) => {
  const { project, folder } = await otherBuildsPack();
  differ(join(folder, file));
  resum(folder);
  const { code, out, err } = await project.run('verify', folder);
  expect(out + err).not.toMatch(ACCUSATION);
  expect(code).toBe(3);
  expect((await project.json('verify', folder)).problems).toMatchObject([{ file, problem: 'unproven' }]);
});

describe.each([
  ['release 0.1.0', firstReleasesPack],
  ['another build', otherBuildsPack],
])('a pack of %s', (_, open) => {
  test('is not accused when it is untouched', async () => {
    const { project, folder } = await open();
    const { problems } = await project.json('verify', folder);
    expect(problems.filter(({ problem }) => problem !== 'unproven')).toEqual([]);
    const { code, out, err } = await project.run('verify', folder);
    expect(out + err).not.toMatch(ACCUSATION);
    expect(code).toBe(problems.length > 0 ? 3 : 0);
  });

  test.each([
    ['an entry', () => `evidence/${entryFile(1)}`],
    ['a stored object', (files) => files.find((file) => file.startsWith('evidence/objects/'))],
  ])('fails when %s is edited, even with new checksums', async (_what, choose) => {
    const { project, folder } = await open();
    const path = join(folder, choose(filesIn(folder)));
    const bytes = readFileSync(path);
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(path, bytes);
    resum(folder);
    expect((await project.run('verify', folder)).code).toBe(1);
  });

  test('fails when a file does not match its checksum', async () => {
    const { project, folder } = await open();
    appendFileSync(join(folder, 'findings.csv'), ' ');
    expect((await project.run('verify', folder)).code).toBe(1);
  });
});

describe('a report that release 0.1.0 stored', () => {
  function open() {
    const project = newProject().at('2026-12-02T09:00:00Z');
    cpSync(fixture('store-0.1.0-reports'), project.store, { recursive: true });
    return project;
  }

  test('is returned as it is when it was right, and nothing is added', async () => {
    const project = open();
    const before = filesIn(project.store);
    const { amendment, verdict, paths } = await reportOn(project, '2026-10');
    expect([amendment, verdict.level]).toEqual([0, 'clear']);
    expect(before).toContain(`documents/${digest(readFileSync(paths.pdf))}.pdf`);
    expect(filesIn(project.store)).toEqual(before);
  });

  test('is amended when it was wrong', async () => {
    const { amendment, amends, verdict, cases, paths } = await reportOn(open(), '2026-11');
    expect([amendment, amends, verdict.level]).toEqual([1, 7, 'act-now']);
    expect(cases.fixNow).toMatchObject([{ subject: 'user:lee@example.com', checks: ['departed-user'] }]);
    expect(paths.pdf).toMatch(/2026-11-amendment-1\.pdf$/);
  });

  test('is amended once', async () => {
    const project = open();
    await reportOn(project, '2026-11');
    const after = filesIn(project.store);
    expect(await reportOn(project.at('2026-12-09T09:00:00Z'), '2026-11')).toMatchObject({ amendment: 1 });
    expect(filesIn(project.store)).toEqual(after);
    expect(await project.json('verify')).toMatchObject({ ok: true, entries: 8 });
  });

  test('stays in the pack beside its amendment', async () => {
    const project = open();
    await reportOn(project, '2026-11');
    const folder = join(project.dir, 'pack');
    await project.json('export', '--period', '2026-11', '--out', folder);
    expect(filesIn(folder).filter((file) => /^reports.*pdf$/.test(file))).toEqual([
      'reports/2026-11-amendment-1/2026-11-amendment-1.pdf',
      'reports/2026-11/2026-11.pdf',
    ]);
    expect((await project.run('verify', folder)).code).toBe(0);
  });
});
