import { rowsOf } from '../../support/reports.ts';
import { dayAt, daysBetween, endOfDay, startOfDay, toSecond } from './calendar.ts';
import { compareCoverage } from './compare-queries.ts';
import { caseLine, entryLine, findingLine, grantLine, unique } from './comparison.ts';
import { allSnapshots, stateAt } from './model.ts';
import { monthChanges, monthClosures } from './model-spans.ts';

const SEVERITIES = ['critical', 'high', 'medium', 'low'];
const withStatus = ({ findings }, status) => findings.filter((finding) => finding.status === status);

/** The month's own days, from the first on which anything is on record. */
export function daysOnRecord(history, { name, start, last, zone }) {
  const first = Math.max(start, allSnapshots(history)[0].takenAt);
  return daysBetween(first, last, zone).filter((day) => day.startsWith(name));
}

export const stateOnDay = (history, month, day) => stateAt(history, Math.min(endOfDay(day, month.zone), month.last));

/** A findings.csv, of the report or of the pack. */
export function compareFindingRows(check, what, rows, { atEnd, closures }) {
  check.same(
    `${what}, at the end`,
    rows.filter((row) => !row.closed).map(findingLine),
    atEnd.findings.map(findingLine),
  );
  check.between(
    `${what}, resolved`,
    rows.filter(({ state }) => state === 'resolved').map(findingLine),
    closures.map(({ resolved }) => resolved.map(findingLine)),
  );
}

function compareBounds({ history, check }, month, report) {
  const what = `report ${month.name}`;
  check.same(`${what}, zone`, [report.timeZone, report.soFar], [month.zone, month.soFar]);
  if (!month.soFar) check.same(`${what}, end`, [toSecond(report.end)], [toSecond(month.end)]);
  // No zone was in force when the first month began, so any zone of the history may say when that was.
  const starts =
    month.start < allSnapshots(history)[0].takenAt
      ? history.steps.flatMap(({ policy }) => (policy ? startOfDay(`${month.name}-01`, policy.timeZone) : []))
      : [month.start];
  check.holds(`${what}, start: ${report.start}`, starts.map(toSecond).includes(toSecond(report.start)));
}

function compareCases({ check }, month, { cases }) {
  const what = `report ${month.name}`;
  const keys = (list) => unique(list.map(caseLine));
  const open = [...cases.fixNow, ...cases.fixBy, ...cases.notes];
  check.same(`${what}, open cases`, open.map(caseLine), keys(withStatus(month.atEnd, 'open')));
  check.same(`${what}, excepted cases`, keys(cases.excepted), keys(withStatus(month.atEnd, 'excepted')));
  check.between(
    `${what}, resolved cases`,
    keys(cases.resolved),
    month.closures.map(({ resolved }) => keys(resolved)),
  );
}

function compareTrend({ history, check }, month, { trend }) {
  const what = `report ${month.name}, trend`;
  // A trend has only some of the days. It may begin with the state before the month.
  check.same(`${what}, last day`, [trend.points.at(-1)?.day], [dayAt(month.last, month.zone)]);
  for (const { day, open } of trend.points) {
    const state = day < month.name ? stateAt(history, month.start - 1) : stateOnDay(history, month, day);
    const findings = withStatus(state, 'open');
    const worst = unique(findings.map(caseLine)).map((key) =>
      SEVERITIES.find((severity) => findings.some((it) => caseLine(it) === key && it.severity === severity)),
    );
    check.same(
      `${what} on ${day}`,
      SEVERITIES.map((severity) => `${open[severity]} ${severity}`),
      SEVERITIES.map((severity) => `${worst.filter((each) => each === severity).length} ${severity}`),
    );
  }
}

function compareChanges({ history, check }, month, report) {
  const what = `report ${month.name}`;
  const changeLine = (row) => `${row.change} ${grantLine(row)}`;
  const readings = [true, false].map((fromReplaced) => monthChanges(history, month, fromReplaced));
  const rows = rowsOf(report, 'changes');
  check.between(
    `${what}, changes.csv`,
    rows.map(changeLine),
    readings.map((changes) => changes.filter(({ change }) => change !== 'kept').map(changeLine)),
  );
  for (const kind of ['added', 'removed', 'changed', 'kept', 'transient']) {
    const got = report.changes.counts[kind];
    const expected = readings.map((changes) => changes.filter(({ change }) => change === kind).length);
    check.holds(`${what}, count of ${kind}: ${got}, not ${unique(expected).join(' or ')}`, expected.includes(got));
  }
  check.same(`${what}, grants.csv`, rowsOf(report, 'grants').map(grantLine), month.atEnd.grants.map(grantLine));
}

function compareVerdict({ check }, month, { verdict, actions, cases }) {
  const what = `report ${month.name}, verdict "${verdict.brief}"`;
  const [one, other] = month.closures.map(({ cameAndWent }) => cameAndWent);
  const surely = one.surely.filter((key) => other.surely.includes(key));
  const perhaps = unique([...one.perhaps, ...other.perhaps]);

  const listed = [...cases.resolved, ...cases.unapproved].filter(({ unapprovedOn }) => unapprovedOn);
  check.within(`${what}, unapproved for a time`, unique(listed.map(caseLine)), surely, perhaps);
  check.holds(`${what}: names them`, /came and went|no approval for a time/.test(verdict.brief) === listed.length > 0);
  // Only the first few actions are listed, so none is required.
  const asked = actions.flatMap(
    (action) => /^Find out why (\S+) held (\S+)$/.exec(action.what)?.slice(1).join(' ') ?? [],
  );
  check.within(
    `report ${month.name}, actions`,
    asked.map((it) => it.replace('ClusterRole/', '')),
    [],
    perhaps,
  );

  const critical = withStatus(month.atEnd, 'open').filter(({ severity }) => severity === 'critical');
  const against = [...critical.map(findingLine), ...surely];
  check.holds(`${what}: clear in spite of [${against}]`, verdict.level !== 'clear' || against.length === 0);
  const inDoubt = month.atEnd.coverage.filter(({ status }) => status !== 'current').map(({ name }) => name);
  check.holds(`${what}: complete in spite of [${inDoubt}]`, !verdict.complete || inDoubt.length === 0);
}

/** A month with what the model says of it, which the report, the pack and the review are all held to. */
export function withExpectations(history, month) {
  const closures = [true, false].map((withFleeting) => monthClosures(history, month, withFleeting));
  return { ...month, atEnd: stateAt(history, month.last), closures };
}

export function compareReport(context, month, report) {
  const { check } = context;
  const what = `report ${month.name}`;
  compareBounds(context, month, report);
  compareCoverage(check, what, report.coverage, month.atEnd);
  compareCases(context, month, report);
  compareFindingRows(check, `${what}, findings.csv`, rowsOf(report, 'findings'), month);
  check.same(
    `${what}, exceptions.csv`,
    rowsOf(report, 'exceptions').map(entryLine),
    month.atEnd.entries.map(entryLine),
  );
  compareTrend(context, month, report);
  compareChanges(context, month, report);
  compareVerdict(context, month, report);
}
