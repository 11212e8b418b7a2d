import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

test.each(['2027-01-02T10:00:00Z', '2027-05-31T23:59:00Z'])(
  'on %s the demo replaces an earlier one, shows every status and state, and writes its reports',
  async (today) => {
    const project = newProject().at(today);
    const out = join(project.dir, 'demo');
    project.write('demo/.rbac-ledger-demo', '');
    await openLedger(directoryStore(join(out, '.rbac-ledger'))).append(new Date(), async () => ({
      event: { kind: 'run', by: 'demo' },
    }));
    const result = await project.run('demo', '--out', out);
    expect(result).toMatchObject({
      code: 0,
      err: '',
      out: expect.stringMatching(/^ {2}added[\s\S]*^ {2}changed[\s\S]*^ {2}transient/m),
    });
    expect(result.out.match(/\S+\.(pdf|html)$/gm).map((path) => existsSync(path))).toEqual([true, true, true]);
    expect(readdirSync(join(out, 'reports')).filter((name) => name.endsWith('.eml')).length).toBeGreaterThan(2);

    const inDemo = ['--store', join(out, '.rbac-ledger'), '--config', join(out, 'rbac-ledger.yaml')];
    const ask = (...args) => project.json(...args, ...inDemo);
    const { findings } = await ask('findings');
    expect(new Set(findings.map(({ status }) => status))).toEqual(
      new Set(['fix-now', 'fix-by', 'note', 'excepted', 'standard', 'stock']),
    );
    expect(findings.map(({ check }) => check)).toEqual(
      expect.arrayContaining(['guardrail-weakened', 'temporary-overdue']),
    );
    expect(new Set((await ask('exceptions')).exceptions.map(({ state }) => state))).toEqual(
      new Set(['active', 'expiring', 'expired', 'unused', 'invalid']),
    );
    expect((await ask('findings', '--at', '32d')).coverage).toContainEqual(
      expect.objectContaining({ cluster: 'edge', status: 'unreadable' }),
    );
    expect((await ask('verify')).ok).toBe(true);

    const terms = ['--owner', 'platform', '--approver', 'ciso@example.com', '--expires', '6mo'];
    const drafted = await project.run('exceptions', 'draft', '--check', 'departed-user', ...terms, ...inDemo);
    appendFileSync(join(out, 'exceptions.csv'), drafted.out);
    const active = (await ask('exceptions', '--state', 'active')).exceptions.map(({ subject }) => subject);
    expect(active).toEqual(expect.arrayContaining(['group:platform-admins', 'user:mara@example.com']));
  },
);

test("the demo never replaces a user's config or evidence", async () => {
  const project = newProject('timeZone: UTC');
  expect((await project.run('demo', '--out', project.dir)).code).toBe(2);
  expect(readFileSync(join(project.dir, 'rbac-ledger.yaml'), 'utf8')).toBe('timeZone: UTC');

  const store = ['--store', join(project.dir, 'used', '.rbac-ledger')];
  project.write('used/.rbac-ledger-demo', '');
  await project.snapshot({ prod: [bind('user:ana', 'view')] }, ...store);
  expect((await project.run('demo', '--out', join(project.dir, 'used'))).code).toBe(2);
  expect((await project.json('verify', ...store)).entries).toBe(1);
});
