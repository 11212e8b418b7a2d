import { expect, test } from 'vitest';
import { loadReport, storedReports } from '../../shared/report/store.ts';
import { mailsOf, reportOn } from '../support/reports.ts';
import { ANA, FLEET, ROLES, reviewProject, without } from './support.ts';

test("a review after the quarter's end amends its report, and a quiet run after that does not", async () => {
  const review = await reviewProject();
  const cleaned = { prod: without(FLEET.prod, ANA), staging: ROLES };
  const report = () => review.run('report', '--period', '2026-Q4', '--out', review.out);
  await report();
  await review.start();
  await review.decideAll({ ana: 'revoke' });
  await review.snapshot(cleaned);
  await review.run('review', 'sign-off', '--by', 'ciso@example.com');
  await report();
  await review.at('2027-01-06T09:00:00Z').snapshot(cleaned);
  await report();

  const stored = await storedReports(review.ledger, await review.ledger.head());
  const made = await Promise.all(stored.map((entry) => loadReport(review.ledger, entry)));
  expect(made.map(({ report }) => report.review)).toMatchObject([
    null,
    { totals: { kept: { rows: 4 }, removed: { rows: 1 } }, signOffs: [{ by: 'ciso@example.com', matches: true }] },
  ]);
});

test('a cluster whose evidence arrives after the review began is named as not reviewed', async () => {
  const review = await reviewProject();
  await review.start();
  expect((await review.run('review', 'status')).out).not.toContain('not reviewed');
  await review.snapshot({ other: FLEET.prod }, '--taken-at', '2026-12-31T11:00:00Z');
  expect((await review.run('review', 'status')).out).toContain('Evidence for other arrived after the review began');
});

test('the compliance mail does not give a sign-off without the revocations that are still outstanding', async () => {
  const review = await reviewProject();
  await review.start();
  await review.decideAll({ ana: 'revoke' });
  await review.run('review', 'sign-off', '--by', 'ciso@example.com');
  const [mail] = await mailsOf(await reportOn(review, '2026-Q4'));
  expect(mail.text).toMatch(/Signed off by ciso@example.com .* Not yet carried out: 1 decision\./);
});
