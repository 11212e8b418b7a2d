import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { allowsInWords } from '../../shared/review/allows.ts';
import { allow, bind, clusterRole, deployment, namespace, role } from '../support/manifests.ts';
import { ANA, CONFIG, FLEET, ROLES, reviewProject, startedReview, without } from './support.ts';

test('each owner gets one row for a subject and role, people first, and what nobody owns gets a sheet', async () => {
  const review = await reviewProject();
  const started = await review.start();

  expect(started).toMatchObject({ asOf: '2026-12-31T23:59:59.999Z', grants: 7, rows: 5, due: '2027-01-26' });
  expect(review.sheet().map(({ Kind, Subject, Where, Grants }) => [Kind, Subject, Where, Grants])).toEqual([
    ['People', 'user:ana@example.com', 'prod, staging: shop', '2'],
    ['People', 'group:devs', 'prod: shop', '1'],
    ['People', 'user:ben@example.com', 'prod: shop, shop-eu', '2'],
    ['Service accounts', 'serviceaccount:shop/ci', 'prod: shop', '1'],
  ]);
  expect(review.sheet('unowned').map(({ Subject }) => Subject)).toEqual(['user:zoë@example.com']);
  const [ana, devs] = review.sheet();
  expect(ana['What it allows']).toBe('Can read secrets.');
  expect(ana.Risks).toContain('Reads secrets');
  expect(devs['Members or workloads']).toBe('user:ben@example.com');
  expect(await review.status()).toMatchObject({
    people: { all: { rows: 4, grants: 6 } },
    serviceAccounts: { all: { rows: 1, grants: 1 } },
  });
});

test("a case is split by owner, and a namespace's label claims it for a team", async () => {
  const labelled = namespace('lab', { labels: { 'rbac-ledger.io/owner': 'data' } });
  const objects = [...ROLES, ANA, labelled, bind('user:ana@example.com', 'secret-reader', 'lab')];
  const review = await startedReview({ prod: objects }, { teams: [...CONFIG.teams, { name: 'data' }] });

  const [[shop], [data]] = [review.sheet('shop'), review.sheet('data')];
  expect([shop.Where, data.Where]).toEqual(['prod: shop', 'prod: lab']);
  expect(shop.Row).not.toBe(data.Row);
});

test('a closed period is frozen at its end, and an open one now', async () => {
  const review = await reviewProject();
  await review.snapshot({ prod: without(FLEET.prod, ANA), staging: ROLES });

  expect(await review.start('2026-Q4')).toMatchObject({ grants: 7, periodWasOpen: false });
  expect(await review.start('2027-Q1')).toMatchObject({ grants: 5, periodWasOpen: true });
});

test.each([
  ['2027-Q2', 'has not begun'],
  ['2026-Q3', 'before the first snapshot'],
  ['last quarter', 'is not a period'],
])('%s cannot be reviewed', async (period, reason) => {
  const review = await reviewProject();
  const { code, err } = await review.run('review', 'start', '--period', period, '--out', review.out);
  expect([code, err]).toEqual([2, expect.stringContaining(reason)]);
  expect((await review.ledger.head()).seq).toBe(1);
});

test("Kubernetes' defaults need no decision, unless one is widened or borrowed", async () => {
  const dns = bind('serviceaccount:kube-system/kube-dns', 'system:kube-dns');
  const usual = clusterRole('system:kube-dns', allow('list watch', 'core', 'endpoints services'));
  const widened = clusterRole('system:kube-dns', allow('list watch', 'core', 'endpoints services secrets'));
  const review = await reviewProject({
    plain: [usual, dns],
    widened: [widened, dns],
    borrowed: [usual, dns, deployment('kube-system', 'miner', 'kube-dns')],
  });

  expect(await review.start()).toMatchObject({ grants: 3, defaults: 1, rows: 1 });
  expect(review.sheet('unowned')).toMatchObject([
    { Where: 'borrowed, widened: cluster-wide', 'Members or workloads': 'Deployment/miner' },
  ]);
});

test('clusters that are unreadable, stale or never read stay on record', async () => {
  const clusters = [{ name: 'airgap' }, { name: 'staging', maxAge: '2d' }];
  const review = await reviewProject(FLEET, { clusters });
  await review.at('2026-12-21T09:00:00Z').run('snapshot', ...review.from({ prod: ROLES }));
  review.at('2027-01-05T09:00:00Z');
  await review.start();
  await review.snapshot(FLEET);

  const { coverage } = await review.status();
  expect(coverage.map(({ cluster, status }) => `${cluster} ${status}`)).toEqual([
    'airgap never-read',
    'prod unreadable',
    'staging stale',
  ]);
  expect((await review.run('review', 'status')).out).toContain('may be incomplete for airgap, prod, staging');
});

test('a cluster that was put in the config after the period, and never read, is on record too', async () => {
  const review = await reviewProject();
  review.configure({ ...CONFIG, clusters: [{ name: 'forgotten' }] });
  expect((await review.start()).coverage.at(-1)).toMatchObject({ cluster: 'forgotten', status: 'never-read' });
});

test('starting again gives the same review and sheets, and leaves a filled sheet alone', async () => {
  const review = await reviewProject();
  const [first, rival] = await Promise.all([review.start(), review.start()]);
  const [shop, unowned] = first.sheets.toReversed().map(({ file }) => file);
  const blank = readFileSync(unowned);
  writeFileSync(shop, 'a morning of work');
  rmSync(unowned);
  await review.snapshot({ prod: ROLES });

  const again = await review.start('2026q4');
  expect([first.isNew, rival.isNew].sort()).toEqual([false, true]);
  expect(again).toMatchObject({ id: first.id, entry: first.entry, isNew: false, grants: 7 });
  expect(again.sheets.filter(({ leftAlone }) => leftAlone)).toMatchObject([{ file: shop }]);
  expect(readFileSync(shop, 'utf8')).toBe('a morning of work');
  expect(readFileSync(unowned)).toEqual(blank);
});

test('names stay text in cells and file names, and such rows can still be decided', async () => {
  const subjects = ['user:=cmd|"/c calc"!A0', 'user:a,b\n=1+1', 'user:eve\u202e '];
  const teams = [
    { name: '=../Shop', subjects: ['user:eve*'] },
    { name: 'shop', namespaces: ['shop'] },
  ];
  const review = await startedReview({ '@prod': [...ROLES, bind(subjects, 'viewer', 'shop')] }, { teams });

  expect(readdirSync(review.out).sort()).toEqual(['review-2026-Q4-shop-2.csv', 'review-2026-Q4-shop.csv']);
  expect(readFileSync(join(review.out, 'review-2026-Q4-shop.csv'), 'utf8')).toMatch(/^\uFEFFRow,.*\r\n/);
  const rows = [...review.sheet('shop'), ...review.sheet('shop-2')];
  expect(rows.flatMap(Object.values).filter((cell) => /^[=+\-@]/.test(cell))).toEqual([]);
  for (const { Row } of rows) expect(Row).toMatch(/^row-[a-z]+$/);
  expect((await review.import(review.filled({ '': 'keep' }, undefined, rows))).code).toBe(0);
  expect((await review.status()).totals.kept.rows).toBe(3);
});

test('a row does not look harmless because full control hides its findings, or its role is missing', async () => {
  const review = await startedReview({
    prod: [
      ...ROLES,
      ANA,
      bind('user:ana@example.com', 'cluster-admin'),
      bind('group:ghosts', 'gone', 'shop'),
      role('shop', 'app', allow('get', 'core', 'pods')),
      role('shop-eu', 'app', allow('delete', 'core', 'pods')),
      ...['shop', 'shop-eu'].map((each) => bind('group:devs', 'Role/app', each)),
    ],
  });
  const rows = Object.fromEntries(review.sheet().map((row) => [row.Subject, row]));

  expect(rows['user:ana@example.com'].Risks).toBe('Full control of the cluster (critical, by another role)');
  expect(rows['group:ghosts']['What it allows']).toContain('until someone creates it');
  expect(rows['group:ghosts']['Members or workloads']).toContain('Not known');
  expect(rows['group:devs']['What it allows']).toMatch(/differs from place to place.*Can read and delete pods/);
});

test("a leaver in a cluster's own group shows on that group's row", async () => {
  const group = { apiVersion: 'user.openshift.io/v1', kind: 'Group', metadata: { name: 'devs' }, users: ['old'] };
  const review = await reviewProject({ prod: [...ROLES, group, bind('group:devs', 'viewer', 'shop')] });
  review.write('roster.csv', 'user,left\nold,yes\n');
  await review.start('2027-Q1');

  expect(review.sheet('shop', '2027-Q1')[0].Risks).toContain('Belongs to someone who has left');
});

test.each([
  [[allow('*', '*', '*')], 'Can do anything.'],
  [[allow('get list watch', '*', '*')], 'Can read everything.'],
  [[allow('*', 'apps', '*')], 'Can do anything to everything in the apps API group.'],
  [[allow('get', 'core', 'secrets', ['db'])], 'Can read secrets (only db).'],
  [[allow('get', 'core', 'secrets', ['db']), allow('get', 'core', 'secrets')], 'Can read secrets.'],
  [[allow('get', 'vault.example.com', 'secrets')], 'Can read secrets (vault.example.com).'],
  [[allow('impersonate', 'core', 'users')], 'Can impersonate users.'],
  [
    [allow('get', 'core', 'pods secrets'), allow('patch delete', 'core', 'pods')],
    'Can read secrets. Can read, change and delete pods.',
  ],
  [[], 'Allows nothing.'],
])('rules in plain words: %j', (rules, words) => {
  expect(allowsInWords(rules)).toBe(words);
});
