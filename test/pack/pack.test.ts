import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { unzipSync } from 'fflate';
import { afterAll, describe, expect, test } from 'vitest';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { safeName } from '../../shared/pack/file.ts';
import { packFiles } from '../../shared/pack/pack.ts';
import { zipPack } from '../../shared/pack/zip.ts';
import { FORMULA, MARKUP, tellStory } from '../support/audit-story.ts';
import { digest, entryFile, filesIn, readCsv, reseal, resum } from '../support/evidence.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

const { project, heads } = await tellStory();

async function exported(from, ...args) {
  const out = mkdtempSync(join(from.dir, 'pack-'));
  expect(await from.run('export', '--out', out, ...args)).toMatchObject({ code: 0, err: '' });
  return out;
}

function copyOf(pack) {
  const copy = mkdtempSync(join(project.dir, 'copy-'));
  cpSync(pack, copy, { recursive: true });
  return copy;
}

const problemsOf = async (...args) =>
  (await project.json('verify', ...args)).problems.map(({ file, problem }) => [problem, file]);

const month = await exported(project, '--period', '2026-11');
afterAll(() => project.remove());

describe('what a pack holds', () => {
  test('the whole population, people apart from service accounts, with those that came and went', () => {
    const people = readCsv(join(month, 'grants/people.csv')).filter(({ cluster }) => cluster === 'prod-eu');
    expect(Object.fromEntries(people.map((row) => [row.subject, row['at end']]))).toEqual({
      'group:system:masters': 'held',
      'group:sre': 'held',
      [`user:${MARKUP}`]: 'held',
      ...Object.fromEntries(['cert', 'viewer', 'help', 'next'].map((name) => [`user:${name}@example.com`, 'held'])),
      'user:temp@example.com': 'removed',
      'user:intruder': 'removed',
    });
    expect(people).toHaveLength(9);
    expect(people.find(({ subject }) => subject.includes('<'))['made by']).toBe(`'${FORMULA}`);
    expect(readCsv(join(month, 'grants/service-accounts.csv'))).toMatchObject([
      {
        subject: 'serviceaccount:velero/velero',
        'risks and approval': 'secrets-read: Approval expired (EX-2, cto@example.com)',
      },
    ]);
  });

  test('each change, the findings and the register', () => {
    const changes = readCsv(join(month, 'changes.csv')).map(
      (row) => `${row.seen.slice(8, 10)} ${row.change} ${row.subject.slice(5, 9)}`,
    );
    expect(changes).toEqual([
      '12 added temp',
      '14 added intr',
      '14 removed intr',
      '15 added next',
      '16 removed temp',
      '18 changed help',
    ]);
    expect(readCsv(join(month, 'findings.csv'))).toContainEqual(
      expect.objectContaining({ subject: 'user:intruder', state: 'resolved' }),
    );
    expect(readCsv(join(month, 'exceptions.csv')).map(({ id, state }) => [id, state])).toEqual([
      ['EX-2', 'expired'],
      ['EX-1', 'active'],
    ]);
  });

  test('a statement that names every gap, with totals that add up', () => {
    const statement = readFileSync(join(month, 'completeness.txt'), 'utf8');
    expect(statement).toContain('prod-us was unreadable: 2026-11-13 to 2026-11-14');
    expect(statement).toContain('staging was not on record yet: 2026-11-01 to 2026-11-09');
    expect(statement).toContain('prod-eu had only a stale snapshot: 2026-11-22 to 2026-11-30');
    expect(statement).toContain('There was no run on: 2026-11-21 to 2026-11-30');
    expect(statement).toContain('7 grants at first + 3 added - 2 removed = 8 at last; 1 change');
  });

  test('YAML that means the same as the snapshot', async () => {
    const other = newProject();
    await other.json('snapshot', '--from', `prod-eu=${join(month, 'snapshots/prod-eu/002-2026-11-12.yaml')}`);
    const question = ['who-can', 'list', 'secrets', '-n', 'shop', '--cluster', 'prod-eu'];
    const { subjects } = await project.json(...question, '--at', '2026-11-12');
    expect(subjects).toHaveLength(5);
    expect((await other.json(...question)).subjects).toEqual(subjects.map(({ members: _, ...holder }) => holder));
  });

  test('for one date and cluster, no snapshot of another', async () => {
    const pack = await exported(project, '--at', '2026-11-13', '--cluster', 'prod-eu');
    const text = filesIn(pack)
      .map((file) => (file.endsWith('.gz') ? gunzipSync : String)(readFileSync(join(pack, file))))
      .join();
    expect(text).toContain('temp@example.com');
    expect(text).toContain('NOT the whole fleet');
    expect(text).not.toMatch(/stager@|user:intruder/);
    expect(await problemsOf(pack)).toEqual([]);
  });

  test('a cluster that was renamed, retired and replaced, in days of the configured zone', async () => {
    const own = newProject({ timeZone: 'Pacific/Auckland' });
    await own.at('2026-10-31T12:00:00Z').snapshot({ old: [bind('user:ana', 'edit')] });
    await own.at('2026-11-01T12:00:00Z').run('cluster', 'rename', 'old', 'prod');
    await own.at('2026-11-02T13:00:00Z').run('cluster', 'retire', 'prod');
    await own.at('2026-11-03T12:00:00Z').snapshot({ prod: [bind('user:bo', 'edit')] });
    const pack = await exported(own, '--period', '2026-11');
    expect(readCsv(join(pack, 'grants/people.csv'))).toMatchObject([
      { cluster: 'prod', subject: 'user:bo', 'at end': 'held' },
      {
        cluster: expect.stringContaining('prod (retired'),
        subject: 'user:ana',
        'at end': 'retired',
        'risks and approval': expect.stringContaining('secrets-read: Nobody approved it'),
      },
    ]);
    expect(
      readCsv(join(pack, 'coverage.csv'))
        .map(({ status }) => status)
        .join(),
    ).toBe('not-on-record,not-on-record,not-on-record,current,current,current,stale,retired');
    expect(await problemsOf(pack)).toEqual([]);
  });

  test('an approval from the day on which a rename brought the cluster under it', async () => {
    const own = newProject({ exceptions: { file: 'register.csv' } });
    own.write(
      'register.csv',
      'id,cluster,subject,checks,owner,approver,approved,expires,reason\n' +
        'EX-1,prod-*,user:ana,cluster-admin,o@example.com,a@example.com,2026-11-02,2026-12-01,Needed',
    );
    await own.at('2026-11-02T09:00:00Z').snapshot({ old: [bind('user:ana', 'cluster-admin')] });
    await own.at('2026-11-03T09:00:00Z').run('cluster', 'rename', 'old', 'prod-eu');
    expect(readCsv(join(await exported(own, '--period', '2026-11'), 'grants/people.csv'))).toMatchObject([
      { 'risks and approval': 'cluster-admin: Approved (EX-1, a@example.com); not approved on 2026-11-02' },
    ]);
  });

  test('a word on each cluster that was never read, or read in part', async () => {
    const own = newProject({ clusters: [{ name: 'edge', from: 'edge.json' }] });
    const withoutClusterWide = [bind('user:ana', 'view', 'shop', { resourceVersion: '7' })];
    await own.run('snapshot', ...own.from({ prod: withoutClusterWide }));
    const pack = await exported(own);
    expect(readCsv(join(pack, 'guardrails.csv'))).toMatchObject([
      { cluster: 'edge', sources: expect.stringContaining('never been read') },
      { cluster: 'prod', sources: expect.stringContaining('read only in part') },
    ]);
    expect(readFileSync(join(pack, 'completeness.txt'), 'utf8')).toContain('prod: Not collected: rbac.');
  });

  test('the reports and reviews of its time, though they were recorded later', async () => {
    const own = newProject();
    for (const time of ['2026-10-30', '2026-11-14']) await own.at(time).snapshot({ prod: [bind('user:ana', 'edit')] });
    own.at('2026-12-02');
    for (const period of ['2026-10', '2026-11'])
      await own.json('report', '--period', period, '--out', join(own.dir, period));
    await own.json('review', 'start', '--period', '2026-11', '--out', join(own.dir, 'sheets'));
    const pack = await exported(own, '--period', '2026-11');
    const [pdf] = filesIn(join(own.dir, '2026-11')).filter((file) => file.endsWith('.pdf'));
    const copies = filesIn(pack).filter((file) => /^reports\/.*pdf$/.test(file));
    expect(copies.map((file) => digest(readFileSync(join(pack, file))))).toEqual([
      digest(readFileSync(join(own.dir, '2026-11', pdf))),
    ]);
    expect(readFileSync(join(pack, 'reviews/2026-11/decisions.csv'), 'utf8')).toContain('user:ana');
    expect([await problemsOf(pack), await problemsOf(own.store)]).toEqual([[], []]);

    const last = reseal(own.store, 4, ({ event }) => Object.assign(event.documents[0], { name: '../../../escaped' }));
    reseal(own.store, 5, (entry) => Object.assign(entry, { previous: last }));
    expect((await own.run('export', '--period', '2026-11', '--out', join(own.dir, 'second'))).code).toBe(2);
    expect(existsSync(join(own.dir, 'escaped'))).toBe(false);
  });

  test('no file name that a cluster chose', () => {
    const names = [
      'prod',
      'PROD',
      '../x',
      '..',
      '',
      'a/b',
      'a\\b',
      'a:b',
      'con',
      'nul.txt',
      '生产',
      '測試',
      '-rf',
      'x'.repeat(300),
      'a\nb',
    ];
    const safe = names.map(safeName);
    expect(new Set(safe.map((name) => name.toLowerCase())).size).toBe(names.length);
    for (const name of safe) expect(name).toMatch(/^(?!con$)\w[\w~-]{0,60}$/);
    for (const file of filesIn(month)) expect(file).toMatch(/^[\w./~-]+$/);
  });
});

describe('export', () => {
  test.each([
    [['--at', '2026-11-09'], 'before the first snapshot'],
    [['--period', '2026-10'], 'before the first snapshot'],
    [['--period', '2027-Q1'], 'has not begun'],
    [['--period', '2026-12', '--at', '2026-11-14'], 'before 2026-12 begins'],
    [['--period', 'autumn'], 'not a period'],
    [['--cluster', 'nowhere'], 'No cluster on record'],
  ])('refuses %j and writes nothing', async (args, message) => {
    const out = join(project.dir, 'refused');
    expect(await project.run('export', '--out', out, ...args)).toMatchObject({
      code: 2,
      err: expect.stringContaining(message),
    });
    expect(existsSync(out)).toBe(false);
  });

  test("never writes among a user's files", async () => {
    const mine = project.write('mine/index.html', 'mine');
    for (const out of [mine, join(mine, '..')]) expect((await project.run('export', '--out', out)).code).toBe(2);
    expect([filesIn(join(mine, '..')), readFileSync(mine, 'utf8')]).toEqual([['index.html'], 'mine']);
  });

  test('leaves nothing behind when the store is damaged', async () => {
    const [store, out] = [copyOf(project.store), mkdtempSync(join(project.dir, 'out-'))];
    rmSync(join(store, entryFile(2)));
    expect(await project.run('export', '--store', store, '--out', out)).toMatchObject({
      code: 2,
      err: expect.stringContaining(entryFile(2)),
    });
    expect(filesIn(out)).toEqual([]);
  });

  test('zips to the same files', async () => {
    const { now } = JSON.parse(readFileSync(join(month, 'pack.json'), 'utf8'));
    const files = packFiles({ store: directoryStore(project.store) }, { now: new Date(now), period: '2026-11' });
    const unzipped = Object.entries(unzipSync(await buffer(zipPack(files, 'pack')))).map(([path, bytes]) => [
      path,
      digest(bytes),
    ]);
    expect(unzipped.sort()).toEqual(
      filesIn(month).map((file) => [`pack/${file}`, digest(readFileSync(join(month, file)))]),
    );
  });

  test('does not end a zip whose file failed', async () => {
    function* content() {
      yield 'start';
      throw new Error('the store went away');
    }
    await expect(buffer(zipPack([{ path: 'a', content: content() }], 'pack'))).rejects.toThrow('went away');
  });
});

describe('verify on a pack', () => {
  test('needs no store, takes an old hash, and ignores what file managers leave', async () => {
    const [pack, head] = [copyOf(month), heads['2026-11-15T09:00:00Z']];
    writeFileSync(join(pack, 'grants/.DS_Store'), '');
    expect(await newProject().json('verify', pack, '--head', head)).toMatchObject({
      ok: true,
      anchor: 8,
      changesAfter: 5,
    });
    expect(await newProject().json('verify', '--store', pack)).toMatchObject({ ok: true, pack: { period: '2026-11' } });
    expect(await problemsOf(pack, '--head', digest('other'))).toEqual([['head-not-found', 'evidence/ledger']]);
  });

  test('says when a pack has gaps, and ends before its period does', async () => {
    const own = newProject();
    await own.at('2026-11-02T09:00:00Z').snapshot({ prod: [bind('user:ana', 'edit')] });
    expect((await own.run('verify', await exported(own, '--period', '2026-Q4'))).out).toMatch(
      /pack for 2026-Q4 so far, up to 2026-11-02T09.*\nIt is not complete: completeness.txt lists 1 gap/,
    );
  });

  test('names each file that was edited or removed, even when SHA256SUMS was made to agree', async () => {
    const pack = await exported(project, '--at', '2026-11-12', '--cluster', 'prod-eu');
    const head = heads['2026-11-20T09:00:00Z'];
    const sums = readFileSync(join(pack, 'SHA256SUMS'));
    for (const file of filesIn(pack)) {
      const path = join(pack, file);
      const bytes = readFileSync(path);
      for (const damage of [() => writeFileSync(path, bytes.with(4, bytes[4] ^ 1)), () => rmSync(path)]) {
        damage();
        if (file !== 'SHA256SUMS') resum(pack);
        const { code, out } = await project.run('verify', pack, '--head', head);
        const cutTail = file === `evidence/${entryFile(13)}` && !existsSync(path);
        expect([code, out], file).toEqual([1, expect.stringContaining(cutTail ? 'cut short' : file)]);
      }
      writeFileSync(path, bytes);
      writeFileSync(join(pack, 'SHA256SUMS'), sums);
    }
    expect(await problemsOf(pack, '--head', head)).toEqual([]);
  });

  test.each([
    'notes.txt',
    '.hidden',
    'snapshots/prod-eu/009-2026-11-19.yaml',
    `evidence/objects/${digest('x')}.json.gz`,
  ])('catches the added file %s', async (file) => {
    const pack = copyOf(month);
    writeFileSync(join(pack, file), 'x');
    expect(await problemsOf(pack)).toEqual([['unexpected', file]]);
    resum(pack);
    expect(await problemsOf(pack)).toEqual([['unexpected', file]]);
  });

  test('does not take a link for a file', async () => {
    const pack = copyOf(month);
    rmSync(join(pack, 'changes.csv'));
    symlinkSync(join(month, 'changes.csv'), join(pack, 'changes.csv'));
    expect(await problemsOf(pack)).toEqual([['edited', 'changes.csv']]);
  });

  test('does not pass an edit because the pack claims to be of another version', async () => {
    const pack = copyOf(month);
    const scope = JSON.parse(readFileSync(join(pack, 'pack.json'), 'utf8'));
    writeFileSync(join(pack, 'pack.json'), JSON.stringify({ ...scope, tool: '0.0.1' }));
    writeFileSync(join(pack, 'grants/people.csv'), 'nobody');
    resum(pack);
    expect(await problemsOf(pack)).toEqual([['unproven', 'grants/people.csv']]);
    expect((await project.run('verify', pack)).code).toBe(3);
  });
});
