import { expect, test } from 'vitest';
import { reportOn } from '../../support/reports.ts';
import { dayAt } from './calendar.ts';
import { comparePack } from './compare-pack.ts';
import { compareDays, compareHistories, compareInstant } from './compare-queries.ts';
import { compareReport, withExpectations } from './compare-report.ts';
import { compareReview } from './compare-review.ts';
import { newComparison } from './comparison.ts';
import { describeHistory } from './describe.ts';
import { generateHistory, STEP_KINDS } from './histories.ts';
import { allSnapshots, stateAt } from './model.ts';
import { monthClosures, months } from './model-spans.ts';
import { recordHistory } from './record.ts';
import { ALIAS, OTHER_CASE } from './world.ts';

// Every account of the past is held to one naive model, and so to every other account.
//   TEST_SEED        the first history's seed; the others count up from it
//   TEST_HISTORIES   how many there are
//   TEST_STEPS       only these kinds of step and traits of histories.ts, such as "late,leaver", to narrow a failure down

const DEFAULT_SEED = 1;
const DEFAULT_HISTORIES = 8;
const SHOWN = 25;

const seeds = (first, length) => Array.from({ length }, (_, index) => first + index);
const { TEST_SEED = DEFAULT_SEED, TEST_HISTORIES = DEFAULT_HISTORIES, TEST_STEPS } = process.env;

async function compareEverything(history, check) {
  const project = await recordHistory(history);
  const context = { project, history, check };
  await compareDays(context);
  await compareHistories(context);
  for (const month of months(history).map((each) => withExpectations(history, each))) {
    const report = await reportOn(project, month.name);
    await compareInstant(context, report.asOf, month.atEnd);
    compareReport(context, month, report);
    await comparePack(context, month, report);
    await compareReview(context, month);
  }
}

/** The time zone changes among imports at a month's end (124, 136), and one case ends in two ways (288). */
const RARE_SEEDS = process.env.TEST_SEED ? [] : [124, 136, 288];

test.each([...seeds(Number(TEST_SEED), Number(TEST_HISTORIES)), ...RARE_SEEDS])(
  'every account of history %i agrees',
  async (seed) => {
    const history = await generateHistory(seed, TEST_STEPS?.split(','));
    const check = newComparison();
    const found = check.disagreements;
    await compareEverything(history, check).catch((error) => found.unshift(error.stack));
    if (found.length === 0) return;
    expect.fail(
      [
        `${found.length} disagreements with the model. Repeat with TEST_SEED=${seed} TEST_HISTORIES=1`,
        found.slice(0, SHOWN).join('\n'),
        describeHistory(history),
      ].join('\n\n'),
    );
  },
);

test('the default histories have every kind of step, and reach every kind of state', async () => {
  const seen = new Set();
  for (const history of await Promise.all(
    seeds(DEFAULT_SEED, DEFAULT_HISTORIES).map((seed) => generateHistory(seed)),
  )) {
    const snapshots = allSnapshots(history);
    const pairs = snapshots.flatMap((one, index) =>
      snapshots.slice(index + 1).flatMap((next) => (next.cluster === one.cluster ? [[one, next]] : [])),
    );
    const dayOf = ({ takenAt }) => dayAt(takenAt, 'UTC');
    if (pairs.some(([one, next]) => one.takenAt === next.takenAt)) seen.add('a replaced snapshot');
    if (pairs.some(([one, next]) => one.step.at > next.step.at)) seen.add('recorded out of order');
    if (pairs.some(([one, next]) => one.takenAt < next.takenAt && dayOf(one) === dayOf(next))) seen.add('two in a day');
    if (snapshots.at(-1).takenAt < history.steps[0].at) seen.add('imported after the fact');
    if (months(history).some((month) => monthClosures(history, month, false).cameAndWent.surely.length > 0))
      seen.add('came and went');
    for (const { kind } of history.steps) seen.add(kind);
    for (const { takenAt } of snapshots) {
      const { findings, entries, coverage } = stateAt(history, takenAt);
      for (const { check, status, subject } of findings) seen.add(check).add(status).add(subject);
      for (const { state } of entries) seen.add(state);
      for (const { status } of coverage) seen.add(status);
    }
  }
  const wanted = [
    ...STEP_KINDS,
    ...['a replaced snapshot', 'recorded out of order', 'two in a day', 'imported after the fact', 'came and went'],
    ...['cluster-admin', 'secrets-read', 'departed-user', 'temporary-overdue', 'cluster-mismatch', 'open', 'excepted'],
    ...['active', 'expiring', 'expired', 'unused', 'invalid', 'current', 'stale', 'unreadable'],
    ...[`user:${ALIAS}`, `user:${OTHER_CASE}`],
  ];
  expect(wanted.filter((each) => !seen.has(each))).toEqual([]);
});
