import { expect, test } from 'vitest';
import { bind } from '../support/manifests.ts';
import { CONFIG, newFleet, QUIET } from './support.ts';

const NAMES = ['edge', 'lab', 'prod'];

/** Rechecks some of three clusters, retires some, and waits until the follow-up is due with new dumps of the rest. */
async function dueAfterRetiring(rechecked, retired, { followUps = ['1d'], unlisted = true } = {}) {
  const fleet = newFleet();
  const configure = (names) =>
    fleet.configure({ ...CONFIG, clusters: names.map((name) => ({ name, from: `${name}.json` })) });
  function dump(version) {
    const items = [...QUIET, bind('group:devs', 'pod-reader', 'shop', { name: `devs-${version}` })];
    for (const name of NAMES) fleet.write(`${name}.json`, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  }
  const recheck = (...args) => fleet.run('recheck', ...args, '--out', fleet.newFolder());

  configure(NAMES);
  dump(1);
  await fleet.on('11-01').json('snapshot');
  dump(2);
  fleet.on('11-02');
  const options = [
    ...rechecked.flatMap((name) => ['--cluster', name]),
    ...followUps.flatMap((span) => ['--follow-up', span]),
  ];
  expect((await recheck('--reason', 'INC-1', ...options)).code).toBe(0);
  for (const name of retired) expect((await fleet.run('cluster', 'retire', name, '--reason', 'Closed')).code).toBe(0);
  if (unlisted) configure(NAMES.filter((name) => !retired.includes(name)));
  dump(3);
  fleet.on('11-04');

  return {
    runDue: (...args) => recheck('--due', ...args),
    async clustersRead() {
      const { runs } = await fleet.json('history', '--since', '2026-11-04');
      return runs.flatMap(({ clusters }) => clusters.map(({ name }) => name));
    },
  };
}

test.each([
  ['its one cluster', ['edge'], {}],
  ['its one cluster, which the config still lists,', ['edge'], { unlisted: false }],
  ['each of its clusters', ['edge', 'lab'], {}],
  ['the cluster of two follow-ups', ['edge'], { followUps: ['12h', '1d'] }],
])('a follow-up has nothing left to check once %s is retired', async (_, names, options) => {
  const { runDue, clustersRead } = await dueAfterRetiring(names, names, options);
  const { code, out, err } = await runDue();
  expect(await clustersRead()).toEqual([]);
  expect(out + err).toMatch(/nothing left to check/i);
  expect(code).toBe(0);
  expect((await runDue()).out).toContain('No follow-up is due.');
});

test('such a follow-up gives no clear verdict', async () => {
  const { runDue } = await dueAfterRetiring(['edge'], ['edge']);
  const { rechecks, waiting } = JSON.parse((await runDue('--json')).out);
  expect(rechecks.map(({ verdict }) => verdict?.level)).not.toContain('clear');
  expect(waiting).toEqual([]);
});

test('a follow-up reads those of its clusters that are left, and no others', async () => {
  const { runDue, clustersRead } = await dueAfterRetiring(['edge', 'lab'], ['edge']);
  expect((await runDue()).code).toBe(0);
  expect(await clustersRead()).toEqual(['lab']);
});
