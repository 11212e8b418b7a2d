import { expect, test } from 'vitest';
import { loadReviewSummary } from '../../shared/review/status.ts';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { ANA, BEN, DEVS, FLEET, ROLES, readCsv, reviewProject, startedReview, without } from './support.ts';

const WITHOUT_ANA = { prod: without(FLEET.prod, ANA), staging: ROLES };
const EXCEPTION = {
  id: 'EX-1',
  cluster: '*',
  subject: 'user:ana@example.com',
  namespace: 'shop',
  checks: ['secrets-read'],
  owner: 'shop',
  approver: 'ciso@example.com',
  approved: '2027-01-05',
  expires: '2027-01-20',
  reason: 'On call',
};

async function revokingAna() {
  const review = await startedReview();
  await review.decideAll({ ana: 'revoke' });
  return review;
}

const signOff = (review, ...args) => review.run('review', 'sign-off', '--by', 'ciso@example.com', ...args);
const Q4 = { name: '2026-Q4', start: '2026-10-01T00:00:00.000Z', end: '2027-01-01T00:00:00.000Z' };
const summaryOf = async ({ ledger }) => loadReviewSummary(ledger, await ledger.head(), Q4);

test('the totals add up, in rows and in grants', async () => {
  const review = await startedReview();
  await review.decide({ ana: 'except', ben: 'revoke', devs: 'revoke', 'shop/ci': 'keep' });
  await review.snapshot({ prod: without(FLEET.prod, ...BEN) });

  expect((await review.status()).totals).toEqual({
    all: { rows: 5, grants: 7 },
    undecided: { rows: 1, grants: 1 },
    kept: { rows: 1, grants: 1 },
    removed: { rows: 1, grants: 2 },
    'to-remove': { rows: 1, grants: 1 },
    excepted: { rows: 0, grants: 0 },
    'to-except': { rows: 1, grants: 2 },
  });
});

test('a revocation counts once each of its clusters proves it, and not after the grant comes back', async () => {
  const review = await revokingAna();
  await review.snapshot({ prod: WITHOUT_ANA.prod });
  expect(await review.row('ana')).toMatchObject({ state: 'to-remove', obstacles: ['staging has no later snapshot.'] });

  await review.snapshot({ staging: ROLES });
  expect(await review.row('ana')).toMatchObject({
    state: 'removed',
    proofs: [
      { cluster: 'prod', run: 4, beforeDecision: false },
      { cluster: 'staging', run: 5, beforeDecision: false },
    ],
  });

  await review.snapshot({ staging: FLEET.staging });
  expect(await review.row('ana')).toMatchObject({
    state: 'to-remove',
    obstacles: ['Still granted in staging (shop).'],
  });
});

test.each([
  ['another binding', [bind('user:ana@example.com', 'secret-reader', 'shop', { name: 'renamed' })], 'to-remove'],
  ['the same role cluster-wide', [bind('user:ana@example.com', 'secret-reader')], 'to-remove'],
  [
    'a copy of the role',
    [clusterRole('copy', allow('get list', 'core', 'secrets')), bind('user:ana@example.com', 'copy', 'shop')],
    'to-remove',
  ],
  ['a lesser role', [bind('user:ana@example.com', 'viewer', 'shop')], 'removed'],
])('a revoked grant replaced by %s', async (_, instead, state) => {
  const review = await revokingAna();
  await review.snapshot({ ...WITHOUT_ANA, staging: [...ROLES, ...instead] });
  expect((await review.row('ana')).state).toBe(state);
});

test('an unreadable or retired cluster proves nothing, nor does a new one of the same name', async () => {
  const review = await revokingAna();
  await review.snapshot(WITHOUT_ANA);
  await review.run('snapshot', ...review.from({ staging: [DEVS] }));
  expect(await review.row('ana')).toMatchObject({ state: 'to-remove', obstacles: ['staging is unreadable.'] });

  await review.run('cluster', 'retire', 'staging', '--reason', 'rebuilt');
  await review.snapshot(WITHOUT_ANA);
  expect(await review.row('ana')).toMatchObject({
    state: 'to-remove',
    obstacles: [expect.stringContaining('retired')],
  });
});

test('a renamed cluster still proves a revocation', async () => {
  const review = await revokingAna();
  await review.run('cluster', 'rename', 'staging', 'stage');
  await review.snapshot({ prod: WITHOUT_ANA.prod, stage: ROLES });
  expect((await review.row('ana')).state).toBe('removed');
});

test('an old dump proves nothing, and a snapshot between the freeze and the decision says so', async () => {
  const review = await revokingAna();
  await review.snapshot(WITHOUT_ANA, '--taken-at', '2026-12-01T00:00:00Z');
  expect((await review.row('ana')).state).toBe('to-remove');

  await review.snapshot(WITHOUT_ANA, '--taken-at', '2027-01-02T00:00:00Z');
  expect(await review.status()).toMatchObject({ totals: { removed: { rows: 1 } }, goneBeforeDecision: 1 });
  expect((await review.run('review', 'status')).out).toContain('before the decision');
});

test.each([
  ['a valid exception', {}, 'excepted'],
  ['one for only one of its clusters', { cluster: 'prod' }, 'to-except'],
  ['one for another check', { checks: ['wildcard'] }, 'to-except'],
  ['one that its holder approved', { approver: 'ana@example.com' }, 'to-except'],
  ['an expired one', { approved: '2026-12-21', expires: '2027-01-04' }, 'to-except'],
])('except, with %s', async (_, terms, state) => {
  const review = await startedReview();
  await review.decide({ ana: 'except' });
  review.write('exceptions.yaml', [{ ...EXCEPTION, ...terms }]);
  expect((await review.row('ana')).state).toBe(state);
});

test('except on a row with no finding claims no exception', async () => {
  const review = await startedReview();
  await review.decide({ ben: 'except' });
  expect((await review.row('ben')).state).toBe('kept');
  expect((await review.run('review', 'status')).out).toContain('needs no exception');
});

test('the sheet shows an exception that is on record', async () => {
  const review = await reviewProject();
  review.write('exceptions.yaml', [EXCEPTION]);
  await review.start('2027-01');
  expect(review.sheet('shop', '2027-01')[0]['Exceptions on record']).toBe('EX-1 until 2027-01-20');
});

test('a review with undecided rows cannot be signed off', async () => {
  const review = await startedReview();
  await review.decide({ '': 'keep' });
  expect(await signOff(review)).toMatchObject({
    code: 2,
    err: expect.stringContaining('1 undecided row: unowned (1)'),
  });
  expect((await review.status()).signOffs).toEqual([]);
});

test('a sign-off is tied to the result that was shown, states what is outstanding, and lands once', async () => {
  const review = await revokingAna();
  const { result } = await review.status();
  expect((await signOff(review, '--result', '0'.repeat(64))).code).toBe(2);
  await Promise.all([signOff(review, '--result', result), signOff(review)]);

  const { signOffs } = await review.status();
  expect(signOffs).toMatchObject([{ by: 'ciso@example.com', result, matches: true }]);
  expect(signOffs[0].statement).toContain('Outstanding revocations: user:ana@example.com as ClusterRole/secret-reader');
  const signed = await review.ledger.get<{ rows: { state: string }[] }>(result);
  expect(signed.rows.map(({ state }) => state).sort()).toEqual(['kept', 'kept', 'kept', 'kept', 'to-remove']);
  expect(await review.json('verify')).toMatchObject({ ok: true, uncovered: [] });
});

test('a sign-off outlasts proof and a repeated sheet, but not a changed decision', async () => {
  const review = await revokingAna();
  await signOff(review);
  await review.snapshot(WITHOUT_ANA);
  await review.decide({ ben: 'OK' });
  expect((await review.status()).signOffs).toMatchObject([{ matches: true, settledSince: 1 }]);

  await review.decide({ ben: 'revoke' });
  expect((await review.run('review', 'status')).out).toContain('no longer matches');
  await signOff(review);
  await review.snapshot(FLEET);
  expect((await review.status()).signOffs).toMatchObject([{ matches: false }, { matches: true, reopenedSince: 1 }]);
});

test('--period may be left out unless several reviews are under way', async () => {
  const review = await reviewProject();
  expect((await review.run('review', 'status')).err).toContain('No review has been started');
  await review.start('2027-Q1');
  await review.start('2026-Q4');
  expect((await review.run('review', 'status')).err).toContain('Several reviews are under way: 2027-Q1, 2026-Q4');

  await review.decideAll();
  await signOff(review, '--period', '2026-Q4');
  expect((await review.status()).period).toBe('2027-Q1');
});

test("a report's summary changes with news only, and agrees with a sign-off on a register not yet run", async () => {
  const review = await reviewProject();
  expect(await summaryOf(review)).toBeNull();
  await review.start();
  await review.decideAll({ ana: 'except', ben: 'revoke' });
  await review.snapshot({ prod: without(FLEET.prod, ...BEN) });
  review.write('exceptions.yaml', [EXCEPTION]);
  await signOff(review);

  const summary = await summaryOf(review);
  expect(summary).toMatchObject({ result: summary.signOffs[0].result, totals: { excepted: { rows: 1 } } });
  await review.at('2027-01-06T09:00:00Z').snapshot({ ...FLEET, prod: without(FLEET.prod, ...BEN) });
  expect(await summaryOf(review)).toEqual(summary);
});

test("the pack's CSV has each row's decision, history and proof", async () => {
  const review = await startedReview();
  await review.decide({ ana: 'keep' });
  await review.decide({ ana: 'revoke' }, 'ben@example.com');
  await review.snapshot(WITHOUT_ANA);

  await review.json('export', '--period', '2026-Q4', '--out', `${review.dir}/pack`);
  const rows = readCsv(`${review.dir}/pack/reviews/2026-Q4/decisions.csv`);
  expect(rows).toHaveLength(5);
  expect(rows.find(({ Subject }) => Subject.includes('ana'))).toMatchObject({
    State: 'Revoked, proven gone',
    'Decided by': 'ben@example.com',
    'Earlier decisions': 'keep by rita@example.com (entry 3)',
    Evidence: expect.stringMatching(/Gone from prod .*run 5.*Gone from staging/),
  });
});
