import { expect, test } from 'vitest';
import { filesIn } from '../support/evidence.ts';
import { reportOn } from '../support/reports.ts';
import { CONFIG, newFleet, QUIET } from './support.ts';

/** July to September is 2026-Q3, and is reviewed. Then the year starts in April, so October to December is 2026-Q3. */
async function nameUsedTwice() {
  const fleet = newFleet();
  const startReview = () => fleet.json('review', 'start', '--period', '2026-Q3', '--out', fleet.newFolder());
  for (const day of ['07-05', '08-05', '09-05']) await fleet.on(day).snapshot({ prod: QUIET });
  fleet.on('10-02');
  await startReview();
  const first = await reportOn(fleet, '2026-Q3');
  fleet.write('rbac-ledger.yaml', { ...CONFIG, fiscalYearStart: 4 });
  for (const day of ['10-05', '11-05', '12-05']) await fleet.on(day).snapshot({ prod: QUIET });
  return { fleet: fleet.afterwards(), first, startReview };
}

const reviewedOn = ({ review }) => review?.asOf.slice(0, 10);

test("each quarter of one name has its own review, and never the other's", async () => {
  const { fleet, startReview } = await nameUsedTwice();
  const later = await reportOn(fleet, '2026-Q3');
  expect([later.start, later.review]).toEqual(['2026-10-01T00:00:00.000Z', null]);
  await startReview();
  expect(reviewedOn(await reportOn(fleet, '2026-Q3'))).toBe('2026-12-31');
  expect(reviewedOn(await reportOn(fleet, '2026-Q3@2026-09'))).toBe('2026-09-30');
  for (const [period, day] of [
    ['2026-Q3', '2026-12-31'],
    ['2026-Q3@2026-09', '2026-09-30'],
  ])
    expect((await fleet.pack(period)).text('reviews/2026-Q3/summary.txt')).toContain(`as of ${day}`);
});

test('the earlier quarter is asked for by its last month', async () => {
  const { fleet, first } = await nameUsedTwice();
  expect(await reportOn(fleet, '2026-Q3@2026-09')).toMatchObject({
    start: first.start,
    end: '2026-10-01T00:00:00.000Z',
  });
  const { folder } = await fleet.pack('2026-Q3@2026-09');
  expect(filesIn(folder)).toContain('reports/2026-Q3/2026-Q3.pdf');
  expect((await fleet.run('verify', folder)).code).toBe(0);
  expect(await fleet.run('report', '--period', '2026-Q3@2026-08')).toMatchObject({
    code: 2,
    err: expect.stringContaining('2026-Q3 did not end with 2026-08'),
  });
});
