import { groupBy } from '../shared/rbac/collections.ts';
import { formatCount, formatList } from '../shared/rbac/describe.ts';
import type { Coverage } from '../shared/records/coverage.ts';
import { canVouch, coverageWarning, describeSnapshot } from '../shared/timeline/coverage.ts';
import type { View } from '../shared/timeline/view.ts';
import { indented } from './table.ts';
import type { Terminal } from './terminal.ts';

const MOST_WARNINGS = 10;

function coverageWarnings({ coverage, policy }: View): string[] {
  const doubts = coverage.flatMap((each) => coverageWarning(each, policy.timeZone) ?? []);
  const more =
    doubts.length > MOST_WARNINGS
      ? [`${doubts.length - MOST_WARNINGS} more cannot be vouched for. See \`cluster list\`.`]
      : [];
  return [...doubts.slice(0, MOST_WARNINGS), ...more, ...policy.problems];
}

/** For output that programs read, which has no room for it. */
export function noteCoverageWarnings(terminal: Terminal, view: View): void {
  for (const doubt of coverageWarnings(view)) terminal.note(`warning: ${doubt}`);
}

/** A part that a file simply lacks matters to the checks. One that was refused or lost matters to every answer. */
function gapsOf({ notCollected, checksNotRun }: Coverage, checks: boolean): string {
  const parts = notCollected.flatMap(({ part, forbidden, carriedFrom }) => {
    const notes = [forbidden && 'not permitted', carriedFrom && `carried from ${carriedFrom.slice(0, 10)}`].filter(
      Boolean,
    );
    if (notes.length > 0) return `${part} (${notes.join('; ')})`;
    return checks ? part : [];
  });
  const skipped = checks ? checksNotRun.map(({ check }) => check) : [];
  return [
    parts.length > 0 && `not collected: ${parts.join(', ')}`,
    skipped.length > 0 && `checks not run: ${skipped.join(', ')}`,
  ]
    .filter(Boolean)
    .join('; ');
}

/** Each remark once, with the clusters that it is about. */
function remarks(coverage: Coverage[], remarkOn: (each: Coverage) => string): string[] {
  return [...groupBy(coverage, remarkOn)].flatMap(([remark, about]) => {
    const names = about.map(({ cluster }) => cluster);
    return remark ? `In ${formatList(names, 3)}, ${remark}` : [];
  });
}

function summaryOf({ coverage, policy }: View): string {
  const [oldest] = coverage.filter(({ takenAt }) => takenAt).sort((a, b) => (b.ageSeconds ?? 0) - (a.ageSeconds ?? 0));
  const age = oldest ? describeSnapshot(oldest, policy.timeZone) : 'no snapshot';
  if (coverage.length === 1) return `Coverage: ${coverage[0]?.cluster}, ${age}.`;
  return `Coverage: ${coverage.filter(canVouch).length} of ${formatCount(coverage.length, 'cluster')} current. Oldest: ${age}.`;
}

/** What an answer rests on, and what it cannot speak for. `checks` adds what the checks lacked. */
export function printCoverage(terminal: Terminal, view: View, checks = false): void {
  const lines = [
    summaryOf(view),
    ...coverageWarnings(view).map((doubt) => `Warning: ${doubt}`),
    ...remarks(view.coverage, (each) => gapsOf(each, checks)),
    ...remarks(view.coverage, ({ blindSpots }) => blindSpots.map((spot) => `a blind spot: ${spot}`).join(' ')),
  ];
  terminal.print('', ...lines.map((line) => indented(line, 0, terminal.columns)));
}
