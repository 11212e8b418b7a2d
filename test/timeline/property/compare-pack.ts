import { join } from 'node:path';
import { readCsv } from '../../support/evidence.ts';
import { dayAt, iso, toSecond } from './calendar.ts';
import { compareFindingRows, daysOnRecord, stateOnDay } from './compare-report.ts';
import { entryLine, grantLine, unique } from './comparison.ts';
import { allSnapshots, groupMembers, retiredAt, stateAt } from './model.ts';
import { grantEvents } from './model-spans.ts';
import { clusterId } from './world.ts';

function spans(from, until, instant) {
  const hasBegun = from === 'before this pack' || Date.parse(from) <= instant;
  return hasBegun && (!until || instant < Date.parse(until));
}

/** The state at each day's end, and a second after each step and snapshot. */
function statesToCompare(history, month) {
  const moments = [...history.steps.map(({ at }) => at), ...allSnapshots(history).map(({ takenAt }) => takenAt)];
  return [
    ...daysOnRecord(history, month).map((day) => stateOnDay(history, month, day)),
    ...unique(moments.map((instant) => instant + 1000))
      .filter((instant) => month.start <= instant && instant <= month.last)
      .map((instant) => stateAt(history, instant)),
  ];
}

function compareIntervals({ history, check }, month, people, members) {
  for (const { instant, grants, policy } of statesToCompare(history, month)) {
    check.same(
      `pack ${month.name}, people.csv at ${iso(instant)}`,
      people.filter((row) => spans(row['first seen'], row['gone by'], instant)).map(grantLine),
      grants.map(grantLine),
    );
    const bound = unique(grants.map(({ subject }) => subject));
    check.same(
      `pack ${month.name}, group-members.csv at ${iso(instant)}`,
      members
        .filter((row) => bound.includes(row.group) && spans(row.from, row.until, instant))
        .map(({ group, member }) => `${member} in ${group}`),
      bound.flatMap((group) => groupMembers(policy, group).map((member) => `${member} in ${group}`)),
    );
  }
}

function compareCoverageRows({ history, check }, month, rows) {
  // On the day of its retirement a cluster may have a row or not.
  const retiredOn = (day, { cluster }) => dayAt(retiredAt(history, clusterId(cluster)), month.zone) === day;
  const line = (cluster, status, takenAt) => `${clusterId(cluster)} ${status} ${toSecond(takenAt)}`;
  for (const day of unique([...daysOnRecord(history, month), ...rows.map((row) => row.day)])) {
    check.same(
      `pack ${month.name}, coverage.csv on ${day}`,
      rows
        .filter((row) => row.day === day && row['snapshot in force'] && !retiredOn(day, row))
        .map((row) => line(row.cluster, row.status, row['snapshot in force'])),
      stateOnDay(history, month, day)
        .coverage.filter((each) => !retiredOn(day, each))
        .map(({ cluster, status, takenAt }) => line(cluster, status, takenAt)),
    );
  }
}

function compareChangeRows({ history, check }, month, rows) {
  check.same(
    `pack ${month.name}, changes.csv`,
    rows.map((row) => `${toSecond(row.seen)} ${row.change} ${grantLine(row)}`),
    grantEvents(history)
      .filter(({ change }) => change === 'added' || change === 'removed')
      .filter(({ seenAt }) => month.start <= seenAt && seenAt <= month.last)
      .map((event) => `${toSecond(event.seenAt)} ${event.change} ${grantLine(event)}`),
  );
}

export async function comparePack(context, month, report) {
  const { project, check } = context;
  const what = `pack ${month.name}`;
  const folder = join(project.dir, `pack-${month.name}`);
  const { gaps = [] } = await project.json('export', '--period', month.name, '--out', folder);
  const rows = (name) => readCsv(join(folder, `${name}.csv`));

  check.holds(
    `${what}: the report says complete: ${report.verdict.complete}, and the gaps are [${gaps}]`,
    report.verdict.complete === (gaps.length === 0),
  );
  compareIntervals(context, month, rows('grants/people'), rows('grants/group-members'));
  compareCoverageRows(context, month, rows('coverage'));
  compareChangeRows(context, month, rows('changes'));
  compareFindingRows(check, `${what}, findings.csv`, rows('findings'), month);

  // The file also has rows for what left the register, under states of their own.
  const current = rows('exceptions').filter(({ state }) => /^(active|expiring|expired|unused|invalid)$/.test(state));
  check.same(`${what}, exceptions.csv`, current.map(entryLine), month.atEnd.entries.map(entryLine));
}
