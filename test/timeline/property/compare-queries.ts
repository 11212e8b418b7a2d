import { daysBetween, endOfDay, iso, toSecond } from './calendar.ts';
import { entryLine, findingLine, grantLine } from './comparison.ts';
import { allSnapshots, findPerson, groupMembers, stateAt } from './model.ts';
import { grantEvents } from './model-spans.ts';
import { GROUPS, PEOPLE, TEMPORARY, VIEWER } from './world.ts';

const ENDINGS = ['removed', 'retired'];

/** The end of each day from the first snapshot to three days after the last, with the `--at` that names it. */
function dayEnds(history) {
  const zones = new Set(history.steps.flatMap(({ policy }) => policy?.timeZone ?? []));
  const zone = stateAt(history, history.askedAt).policy.timeZone;
  const snapshots = allSnapshots(history);
  const days = daysBetween(snapshots[0].takenAt, history.askedAt, zone);
  const lastRead = days.findIndex((day) => endOfDay(day, zone) >= snapshots.at(-1).takenAt);
  return days
    .slice(0, lastRead + 4)
    .map((day) => ({ instant: endOfDay(day, zone), when: zones.size === 1 ? day : iso(endOfDay(day, zone)) }))
    .filter(({ instant }) => instant < history.askedAt);
}

export function compareCoverage(check, what, coverage, state) {
  check.same(
    `${what}, coverage`,
    coverage.map(({ cluster, status, takenAt }) => `${cluster} ${status} ${takenAt && toSecond(takenAt)}`),
    state.coverage.map(({ name, status, takenAt }) => `${name} ${status} ${toSecond(takenAt)}`),
  );
}

/** `who-can`, `findings` and `exceptions` with `--at`. */
export async function compareInstant({ project, check }, when, state) {
  const whoCan = await project.json('who-can', 'get', 'secrets', '-n', 'shop', '--at', when);
  check.same(
    `who-can --at ${when}`,
    whoCan.subjects.flatMap(({ via, members = [], ...holder }) =>
      via.map((each) => `${grantLine({ ...holder, ...each })} [${members.toSorted()}]`),
    ),
    state.grants
      .filter(({ role }) => role === 'cluster-admin' || role === 'secrets-reader')
      .map((grant) => `${grantLine(grant)} [${groupMembers(state.policy, grant.subject)}]`),
  );
  compareCoverage(check, `who-can --at ${when}`, whoCan.coverage, state);

  const { findings } = await project.json('findings', '--at', when);
  check.same(`findings --at ${when}`, findings.map(findingLine), state.findings.map(findingLine));

  const { exceptions } = await project.json('exceptions', '--at', when);
  check.same(`exceptions --at ${when}`, exceptions.map(entryLine), state.entries.map(entryLine));
}

export async function compareDays(context) {
  for (const { instant, when } of dayEnds(context.history))
    await compareInstant(context, when, stateAt(context.history, instant));
}

/** The grants that are held after the events up to an instant. */
function replay(events, instant) {
  const held = new Map();
  for (const event of events.filter(({ seenAt }) => Date.parse(seenAt) <= instant)) {
    if (ENDINGS.includes(event.change)) held.delete(grantLine(event));
    else held.set(grantLine(event), event);
  }
  return [...held.keys()];
}

async function compareSubject({ project, history, check }, subject, states) {
  const { events, throughGroups = [] } = await project.json('history', subject);
  const isNamed = (name, { policy }) => name === subject || `user:${findPerson(policy, name)?.user}` === subject;
  const today = stateAt(history, history.askedAt);

  const eventLine = (event) => `${toSecond(event.seenAt)} ${event.change} ${grantLine(event)}`;
  const underOwnName = (list) => list.filter((event) => event.subject === subject).map(eventLine);
  check.same(`history ${subject}, events`, underOwnName(events), underOwnName(grantEvents(history)));

  for (const state of states) {
    const what = `history ${subject}, replayed to ${iso(state.instant)}`;
    const held = (test) => state.grants.filter((grant) => test(grant.subject)).map(grantLine);
    // An alias that was hers on that day and today must count. One that was hers at some other time may.
    check.within(
      what,
      replay(events, state.instant),
      held((name) => isNamed(name, state) && isNamed(name, today)),
      held((name) => history.steps.some((step) => step.policy && isNamed(name, step))),
    );
    check.same(
      `${what}, through groups`,
      replay(throughGroups, state.instant),
      held((name) => groupMembers(state.policy, name).includes(subject)),
    );
  }
}

export async function compareHistories(context) {
  const states = dayEnds(context.history).map(({ instant }) => stateAt(context.history, instant));
  const subjects = [
    ...PEOPLE.map((name) => `user:${name}`),
    ...GROUPS.map((name) => `group:${name}`),
    VIEWER,
    TEMPORARY,
  ];
  for (const subject of subjects) await compareSubject(context, subject, states);
}
