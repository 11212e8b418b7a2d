import { expect, test } from 'vitest';
import { alertMessages } from '../../shared/alerts/alert.ts';
import { defaultConfig } from '../../shared/config/config.ts';
import { loadPolicy } from '../../shared/config/load-policy.ts';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { openLedger } from '../../shared/ledger/ledger.ts';
import { StoreError } from '../../shared/ledger/store.ts';
import { closeRun } from '../../shared/run/close.ts';
import { collect } from '../../shared/run/collect.ts';
import { planRun } from '../../shared/run/plan.ts';
import { runFleet } from '../../shared/run/run-fleet.ts';
import { readCluster } from '../../shared/sources/read-cluster.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

const now = () => new Date('2026-11-02T10:00:00Z');
const pool = { read: readCluster, now, concurrency: 2 };
const BEFORE = [bind('user:ana', 'edit', 'shop')];
const AFTER = [...BEFORE, bind('user:ben', 'cluster-admin')];

async function prepared() {
  const project = newProject();
  await project.snapshot({ a: BEFORE, b: BEFORE });
  const targets = ['a', 'b'].map((name) => ({
    name,
    source: { kind: 'files', path: project.from({ x: AFTER })[1].slice(2) },
  }));
  const policy = await loadPolicy({ config: defaultConfig(), read: Promise.reject, previous: null, now: now() });
  const run = {
    header: { id: 'nightly', trigger: 'schedule', by: 'test', startedAt: now().toISOString() },
    policy,
    timeoutMs: 1000,
  };
  return { project, targets, run, store: directoryStore(project.store) };
}

test('a cluster whose worker never reported is unreadable, and a retried run lands once', async () => {
  const { targets, run, store } = await prepared();
  const ledger = openLedger(store);
  const plan = await planRun(ledger, run, targets);
  const outcomes = JSON.parse(JSON.stringify([await collect(ledger, run, plan.tasks[0], readCluster, now)]));
  const entry = await closeRun(ledger, plan, outcomes, now());
  expect(entry.event.clusters).toMatchObject([
    { name: 'a', status: 'compared' },
    { name: 'b', status: 'unreadable' },
  ]);
  expect((await closeRun(ledger, plan, outcomes, now())).hash).toBe(entry.hash);
  expect((await runFleet(ledger, run, targets, pool)).hash).toBe(entry.hash);
});

test('a store that fails at any one write leaves a valid ledger, and the next run counts the change', async () => {
  let failed = 0;
  for (let room = 0; ; room++) {
    const { project, targets, run, store } = await prepared();
    let writes = 0;
    const full = {
      ...store,
      create: (...args) => (writes++ < room ? store.create(...args) : Promise.reject(new StoreError('full'))),
    };
    if (await runFleet(openLedger(full), run, targets, pool).catch(() => false)) break;
    failed++;
    expect(await project.json('verify')).toMatchObject({ ok: true, entries: 1 });
    const next = await project.snapshot({ a: AFTER, b: AFTER });
    expect(next.clusters.map(({ counts }) => counts)).toEqual(
      Array(2).fill({ added: 1, removed: 0, changed: 0, kept: 1 }),
    );
    expect(await project.json('verify')).toMatchObject({ ok: true, entries: 2 });
  }
  expect(failed).toBeGreaterThan(5);
});

test('a write whose reply is lost lands once', async () => {
  const { project, targets, run, store } = await prepared();
  const retrying = { ...store, create: (...args) => store.create(...args).then(() => store.create(...args)) };
  expect((await runFleet(openLedger(retrying), run, targets, pool)).seq).toBe(2);
  expect(await project.json('verify')).toMatchObject({ ok: true, entries: 2, uncovered: [] });
});

test('an unattended run keeps the last good roster when the file breaks, and says so', async () => {
  const config = { ...defaultConfig(), identity: { ...defaultConfig().identity, roster: 'roster.csv' } };
  const load = (text, previous, unattended?) =>
    loadPolicy({ config, read: async (name) => ({ name, text }), previous, now: now(), unattended });
  const good = await load('user,left\nana,yes', null);
  await expect(load('user,left\nana,perhaps', good)).rejects.toThrow('roster.csv, line 2');
  expect(await load('user,left\nana,perhaps', good, true)).toMatchObject({
    checks: { roster: [{ user: 'ana', left: true }] },
    problems: [expect.stringContaining('line 2')],
  });
});

test('the alert of a scheduled run that died before it told anyone goes with the next', async () => {
  const { targets, run, store } = await prepared();
  const ledger = openLedger(store);
  await runFleet(ledger, run, targets, pool);
  const next = await runFleet(ledger, { ...run, header: { ...run.header, id: 'again' } }, targets, pool);
  expect(await alertMessages(ledger, next, { compliance: ['ciso@example.com'] }, 1)).toMatchObject([
    { id: 'alert-run-2', text: expect.stringContaining('user:ben') },
  ]);
});

test('--fail-on does not pass under a recorded policy whose roster could not be read', async () => {
  const { project, targets, run, store } = await prepared();
  const policy = { ...run.policy, problems: ['roster.csv is empty.'] };
  await runFleet(openLedger(store), { ...run, policy }, targets, pool);
  const { code, out } = await project.run('findings', '--check', 'departed-user', '--fail-on', 'low', '--json');
  expect([code, JSON.parse(out)]).toMatchObject([3, { findings: [], policyProblems: ['roster.csv is empty.'] }]);
});
