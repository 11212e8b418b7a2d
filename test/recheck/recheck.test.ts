import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';
import { pdfText } from '../support/stack/pdf.ts';

const usual = [bind('group:sre', 'view')];
const intruder = bind('user:mallory', 'cluster-admin');
const visitor = bind('user:eve', 'edit', 'shop');

/** Quiet on Monday, a visitor on Wednesday who is gone by Thursday, when an intruder is in. */
async function incident() {
  const project = newProject({ mail: { from: 'ledger@example.com', compliance: 'ciso@example.com' } });
  await project.at('2026-11-09T05:00:00Z').snapshot({ prod: usual, stage: usual });
  await project.at('2026-11-11T05:00:00Z').snapshot({ prod: [...usual, visitor], stage: usual });
  await project.at('2026-11-12T05:00:00Z').snapshot({ prod: [...usual, intruder], stage: usual });
  project.at('2026-11-12T14:00:00Z');
  const args = (clusters) => [
    'recheck',
    ...project.from(clusters),
    '--allow-missing-kinds',
    '--out',
    join(project.dir, 'out'),
  ];
  return { project, args };
}

const changes = ({ grants }) => grants.map(({ change, subject }) => `${change} ${subject}`);

test('compares with the last snapshot before --since, and tells what came and went', async () => {
  const { project, args } = await incident();
  const now = args({ prod: [...usual, intruder], stage: usual });
  const result = await project.json(
    ...now,
    '--reason',
    'INC-204 <b>token</b>',
    '--since',
    '2026-11-10',
    '--cluster',
    'prod',
  );
  const [prod, ...others] = result.clusters;
  expect(others).toEqual([]);
  expect(prod.from).toMatch(/^2026-11-09/);
  expect(changes(prod)).toEqual(['added user:mallory']);
  expect(prod.transient.map(({ subject }) => subject)).toEqual(['user:eve']);

  const text = await pdfText(readFileSync(result.paths.pdf));
  for (const words of ['INC-204 <b>token</b>', 'user:mallory', 'user:eve']) expect(text).toContain(words);
  expect(readFileSync(result.paths.eml[0], 'utf8')).toContain('ciso@example.com');
  const entry = JSON.parse(readFileSync(join(project.store, 'ledger', '0000000004.json'), 'utf8'));
  expect(entry.event).toMatchObject({ trigger: 'recheck', reason: 'INC-204 <b>token</b>' });
});

test('without --since it compares with the last snapshot', async () => {
  const { project, args } = await incident();
  const { clusters } = await project.json(...args({ prod: usual }), '--reason', 'Cleaned up');
  expect(clusters.map(changes)).toEqual([['removed user:mallory']]);
});

test('works on an empty store', async () => {
  const project = newProject();
  const out = join(project.dir, 'out');
  const { clusters } = await project.json(
    'recheck',
    ...project.from({ prod: usual }),
    '--reason',
    'First',
    '--since',
    '7d',
    '--out',
    out,
  );
  expect(clusters[0].status).toBe('baseline');
});

test('a follow-up runs once, when due, and shows what came back', async () => {
  const { project, args } = await incident();
  await project.json(
    ...args({ prod: usual }),
    '--reason',
    'INC-204',
    '--since',
    '2026-11-10',
    '--follow-up',
    '1d',
    '--follow-up',
    '7d',
  );
  const due = () => project.json(...args({ prod: [...usual, intruder], stage: usual }), '--due');
  expect((await due()).rechecks).toEqual([]);

  project.at('2026-11-13T15:00:00Z');
  const { rechecks, waiting } = await due();
  expect(rechecks.map(({ clusters }) => clusters.map(changes))).toEqual([[['added user:mallory']]]);
  expect(waiting.map(({ due }) => due.slice(0, 13))).toEqual(['2026-11-19T14']);
  expect((await due()).rechecks).toEqual([]);
});

describe('records nothing on', () => {
  test.each([
    [[], 'Say why'],
    [['--reason', ' '], 'Say why'],
    [['--reason', 'x', '--since', '2030-01-01'], 'in the future'],
    [['--reason', 'x', '--since', '99'], 'no run 99'],
    [['--reason', 'x', '--follow-up', 'soon'], 'length of time'],
    [['--reason', 'x', '--cluster', 'prdo'], 'prdo'],
    [['--reason', 'x', '--aws'], 'cannot be used with'],
  ])('%j', async (more, words) => {
    const { project, args } = await incident();
    const { head } = await project.json('verify');
    expect(await project.run(...args({ prod: usual }), ...more)).toMatchObject({
      code: 2,
      err: expect.stringContaining(words),
    });
    expect((await project.json('verify')).head).toBe(head);
  });
});
