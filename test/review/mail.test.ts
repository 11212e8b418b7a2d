import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { parseConfig } from '../../shared/config/config.ts';
import { recordedPolicy } from '../../shared/records/fleet.ts';
import { importSheets } from '../../shared/review/import.ts';
import { refusalMessages, reviewMessages } from '../../shared/review/messages.ts';
import { settledSheets } from '../../shared/review/routing.ts';
import { startReview } from '../../shared/review/start.ts';
import { coverageWarnings } from '../../shared/timeline/coverage.ts';
import { freePort } from '../support/servers/process.ts';
import { reviewProject } from './support.ts';

const now = new Date('2027-01-05T09:00:00Z');

async function unattended(teams) {
  const review = await reviewProject(undefined, { teams });
  const text = JSON.stringify({ teams, reviews: { coordinators: 'grc@example.com', dueDays: 10 } });
  const config = parseConfig({ name: 'config', text });
  const acting = { policy: await recordedPolicy(review.ledger), by: 'schedule', now };
  const started = await startReview(review.ledger, { ...acting, period: '2026-Q4', settings: config.reviews });
  return { review, config, acting, started, messages: reviewMessages(started, config) };
}

test('each owner is mailed only their own rows, and the coordinators those with nobody to go to', async () => {
  const { messages } = await unattended([
    { name: 'shop', addresses: 'shop@example.com', subjects: 'user:ana@example.com' },
    { name: 'silent', namespaces: 'shop*' },
  ]);
  const seen = messages.map(({ to, text, attachments }) => {
    const whole = [text, ...attachments.map(({ bytes }) => Buffer.from(bytes).toString())].join();
    return [to, ['ana@', 'shop/ci', 'zoë@'].filter((name) => whole.includes(name))];
  });

  expect(seen).toEqual([
    [['grc@example.com'], ['zoë@']],
    [['shop@example.com'], ['ana@']],
    [['grc@example.com'], ['shop/ci']],
  ]);
  expect(new Set(messages.map(({ id }) => id)).size).toBe(3);
  expect(messages[1].subject).toBe('Access review of 2026-Q4: shop, 1 row by 2027-01-15');
});

test('a cluster that was read in part is one doubt, and its owner is told', async () => {
  const { started, config } = await unattended([]);
  const withheld = { part: 'awsAuth', reason: 'Forbidden (403).', carriedFrom: null, decisive: true };
  const [prod, staging] = started.review.coverage;
  const review = { ...started.review, coverage: [{ ...prod, notCollected: [withheld] }, staging] };
  expect(coverageWarnings(review.coverage, 'UTC')).toEqual([expect.stringMatching(/^prod was read only in part/)]);
  expect(reviewMessages({ ...started, review }, config)[0].text).toContain('prod was read only in part');
});

test('the coordinators hear what was refused of a sheet that came as bytes', async () => {
  const { review, config, acting } = await unattended([{ name: 'shop', namespaces: 'shop*' }]);
  await review.start();
  const file = { name: 'shop.csv', bytes: readFileSync(review.save(review.filled({ '': 'keep' }, 'ana@example.com'))) };
  const [outcome] = await importSheets(review.ledger, [file], acting);

  const [message] = refusalMessages(file, outcome, config);
  expect(message.to).toEqual(['grc@example.com']);
  expect(message.text).toMatch(/3 decisions.*shop.csv, line 2: .*own access/s);
  expect(await importSheets(review.ledger, [file], acting)).toMatchObject([{ seenBefore: true, recorded: 0 }]);
});

test('a sheet that names its review is imported without reading the entries of earlier years', async () => {
  const review = await reviewProject();
  const policy = await recordedPolicy(review.ledger);
  review.at('2028-01-05T09:00Z');
  await review.start('2028-Q1');
  const bytes = readFileSync(review.save(review.filled({ ana: 'keep' }, undefined, review.sheet('shop', '2028-Q1'))));
  const entries = vi.spyOn(review.ledger, 'entries');
  const importing = { policy, by: 'schedule', now: new Date('2028-01-06') };
  expect(await importSheets(review.ledger, [{ name: 'a.csv', bytes }], importing)).toMatchObject([{ recorded: 1 }]);
  // Entry 1 is the snapshot of 2026, and entry 2 the review's start.
  expect(new Set(entries.mock.calls.map(([first]) => first))).toEqual(new Set([2]));
});

test('an inbox need not read a sheet again, but for a week one that was partly refused', async () => {
  const review = await reviewProject();
  await review.start();
  const [clean, faulty, fresh] = ['keep', 'maybe', 'revoke'].map((ana) => review.save(review.filled({ ana })));
  for (const path of [clean, faulty]) await review.run('review', 'import', path);
  const settledOn = async (day) =>
    [clean, faulty, fresh].map((path) => readFileSync(path)).map(await settledSheets(review.ledger, new Date(day)));

  expect(await settledOn('2027-01-06')).toEqual([true, false, false]);
  expect(await settledOn('2027-01-13')).toEqual([true, true, false]);
});

test('a mail that cannot be sent shows in the exit code, and the sheets are still written', async () => {
  const smtp = { host: '127.0.0.1', port: await freePort(), tls: 'none' };
  const review = await reviewProject(undefined, {
    mail: { from: 'a@example.com', compliance: 'grc@example.com', smtp },
  });
  const { code, err } = await review.run('review', 'start', '--period', '2026-Q4', '--out', review.out, '--send');

  expect([code, err]).toEqual([2, expect.stringContaining('was not sent to shop@example.com')]);
  expect(review.sheet()).toHaveLength(4);
});

test('--send with no mail in the config starts nothing', async () => {
  const review = await reviewProject();
  const { code } = await review.run('review', 'start', '--period', '2026-Q4', '--out', review.out, '--send');
  expect([code, (await review.ledger.head()).seq]).toEqual([2, 1]);
});
