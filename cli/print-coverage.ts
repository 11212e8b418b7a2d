import type { View } from '../shared/pipeline/view.ts';
import { groupBy, sortedSet } from '../shared/rbac/collections.ts';
import { countOf, listOf } from '../shared/rbac/describe.ts';
import { canVouch, describeDoubt, describeSnapshot } from '../shared/report/coverage.ts';
import { indented } from './table.ts';
import type { Terminal } from './terminal.ts';

const MOST_DOUBTS = 10;

function doubtsOf({ coverage, policy }: View): string[] {
  const doubts = coverage.flatMap((each) => describeDoubt(each, policy.timeZone) ?? []);
  const more =
    doubts.length > MOST_DOUBTS
      ? [`${doubts.length - MOST_DOUBTS} more cannot be vouched for. See \`cluster list\`.`]
      : [];
  return [...doubts.slice(0, MOST_DOUBTS), ...more, ...policy.problems];
}

/** For output that programs read, which has no room for it. */
export function noteDoubts(terminal: Terminal, view: View): void {
  for (const doubt of doubtsOf(view)) terminal.note(`warning: ${doubt}`);
}

/** What an answer rests on, and what it cannot speak for. `checks` adds what the checks lacked. */
export function printCoverage(terminal: Terminal, view: View, checks = false): void {
  const { coverage, policy } = view;
  const [oldest] = coverage.filter(({ takenAt }) => takenAt).sort((a, b) => (b.ageSeconds ?? 0) - (a.ageSeconds ?? 0));
  const age = oldest ? describeSnapshot(oldest, policy.timeZone) : 'no snapshot';
  const summary =
    coverage.length === 1
      ? `Coverage: ${coverage[0]?.cluster}, ${age}.`
      : `Coverage: ${coverage.filter(canVouch).length} of ${countOf(coverage.length, 'cluster')} current. Oldest: ${age}.`;
  const gaps = groupBy(coverage, ({ notCollected, checksNotRun }) => {
    const parts = notCollected.filter(({ part }) => checks || ['accessEntries', 'awsAuth', 'groups'].includes(part));
    const named = parts.map(({ part, carriedFrom }) =>
      carriedFrom ? `${part} (carried from ${carriedFrom.slice(0, 10)})` : part,
    );
    const skipped =
      checks && checksNotRun.length > 0 ? ` Checks not run: ${checksNotRun.map(({ check }) => check).join(', ')}.` : '';
    return named.length > 0 || skipped ? `${named.join(', ') || 'some inputs'}.${skipped}` : '';
  });
  gaps.delete('');
  const lines = [
    summary,
    ...doubtsOf(view).map((doubt) => `Warning: ${doubt}`),
    ...[...gaps].slice(0, MOST_DOUBTS).map(
      ([what, where]) =>
        `Not collected in ${listOf(
          where.map(({ cluster }) => cluster),
          3,
        )}: ${what}`,
    ),
    ...sortedSet(coverage.flatMap(({ blindSpots }) => blindSpots)).map((spot) => {
      const where = coverage.flatMap(({ cluster, blindSpots }) => (blindSpots.includes(spot) ? cluster : []));
      return `Blind spot in ${listOf(where, 3)}: ${spot}`;
    }),
  ];
  terminal.print(
    '',
    lines.flatMap((line) => indented(line, 0, terminal.columns)),
  );
}
