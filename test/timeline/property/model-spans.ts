import { dayAt, daysBetween, endOfDay, startOfDay } from './calendar.ts';
import { allSnapshots, findingsIn, grantKey, recordedAt, retiredAt, stateAt } from './model.ts';
import { ZONES } from './world.ts';

// The model's account of a span of time: months, changes of grants, and findings that closed.

export const findingKey = ({ cluster, check, subject, namespace }) =>
  `${cluster} ${check} ${subject} ${namespace ?? 'cluster-wide'}`;
export const caseKey = ({ subject, role }) => `${subject} ${role}`;

const without = (grants, others) => grants.filter((grant) => !others.some((it) => grantKey(it) === grantKey(grant)));
const zoneAt = (history, instant) => stateAt(history, instant).policy.timeZone;

/** The first instant at which the time zone then in force says that a day has begun. */
function firstInstantOf(history, day) {
  return [
    ...ZONES.map((zone) => startOfDay(day, zone)),
    ...history.steps.map(recordedAt),
    ...allSnapshots(history).map(({ takenAt }) => takenAt),
  ]
    .sort((a, b) => a - b)
    .find((instant) => stateAt(history, instant).today >= day);
}

/** November and December. `last` is a month's last instant, or the time of asking if it is still open. */
export function months(history) {
  const bounds = ['2026-11-01', '2026-12-01', '2027-01-01'].map((day) => firstInstantOf(history, day));
  return ['2026-11', '2026-12'].map((name, index) => {
    const [start, end] = bounds.slice(index);
    const last = Math.min(end - 1, history.askedAt);
    return { name, start, end, last, soFar: history.askedAt < end, zone: zoneAt(history, last) };
  });
}

/** Every grant's coming and going, from each snapshot to the next, replaced ones included. */
export function grantEvents(history) {
  return history.clusters.flatMap((cluster) => {
    const snapshots = allSnapshots(history).filter((each) => each.cluster === cluster);
    const events = (change, seenAt, grants) => grants.map((grant) => ({ ...grant, cluster, change, seenAt }));
    const retired = retiredAt(history, cluster);
    return [
      ...snapshots.flatMap(({ takenAt, grants }, index) => {
        if (index === 0) return events('baseline', takenAt, grants);
        const before = snapshots[index - 1].grants;
        return [
          ...events('added', takenAt, without(grants, before)),
          ...events('removed', takenAt, without(before, grants)),
        ];
      }),
      ...(retired < Infinity ? events('retired', retired, snapshots.at(-1).grants) : []),
    ];
  });
}

/**
 * A month's grants by kind of change. A cluster first read in the month is compared with its first snapshot. If that
 * was replaced, `fromReplaced` chooses between it and its replacement.
 */
export function monthChanges(history, { start, last }, fromReplaced) {
  return history.clusters.flatMap((cluster) => {
    const snapshots = allSnapshots(history).filter((each) => each.cluster === cluster && each.takenAt <= last);
    // A cluster that was not read in the month is not measured.
    if (!snapshots.some(({ takenAt }) => takenAt >= start) || retiredAt(history, cluster) < start) return [];
    const first = fromReplaced ? snapshots[0] : snapshots.findLast(({ takenAt }) => takenAt === snapshots[0].takenAt);
    const before = (snapshots.findLast(({ takenAt }) => takenAt < start) ?? first).grants;
    const after = snapshots.at(-1).grants;
    const seen = snapshots.filter(({ takenAt }) => takenAt >= start).flatMap(({ grants }) => grants);
    const added = without(after, before);
    return Object.entries({
      added,
      removed: without(before, after),
      kept: retiredAt(history, cluster) <= last ? [] : without(after, added),
      transient: without([...new Map(seen.map((grant) => [grantKey(grant), grant])).values()], [...before, ...after]),
    }).flatMap(([change, grants]) => grants.map((grant) => ({ ...grant, cluster, change })));
  });
}

/**
 * The states that a month is judged on: the one before it, each day's first and last, and those after each entry and
 * at each snapshot. Only `withFleeting` adds those that never lasted: a snapshot that was replaced, and a run's
 * snapshot under the old policy, in the moment before the run is recorded.
 */
function statesDuring(history, { start, last, zone }, withFleeting) {
  const snapshots = allSnapshots(history);
  const instants = new Set([
    start - 1,
    start,
    last,
    ...daysBetween(start, last, zone).flatMap((day) => [startOfDay(day, zone), endOfDay(day, zone)]),
    ...history.steps.map(recordedAt),
    ...snapshots.filter(({ dated }) => dated || withFleeting).map(({ takenAt }) => takenAt),
  ]);
  return [...instants]
    .filter((instant) => start - 1 <= instant && instant <= last)
    .sort((a, b) => a - b)
    .flatMap((instant) => {
      const taken = withFleeting ? snapshots.filter(({ takenAt }) => takenAt === instant) : [];
      const partial = taken.map((each) => snapshots.slice(0, snapshots.indexOf(each) + 1));
      return [...partial, snapshots].map((known) => stateAt(history, instant, known));
    });
}

function whyClosed(finding, before, after) {
  const isIn = (findings) => findings.some((each) => findingKey(each) === findingKey(finding));
  if (isIn(findingsIn({ ...before, grants: after.grants }))) return 'policy';
  if (after.coverage.length < before.coverage.length) return 'retired';
  const isAdmin = after.grants.some(
    ({ cluster, subject, role }) =>
      cluster === finding.cluster && subject === finding.subject && role === 'cluster-admin',
  );
  return finding.check === 'secrets-read' && isAdmin ? 'superseded' : 'resolved';
}

/** The findings that were held in a month and not at its end, each as it was when last held. */
function closedFindings(states) {
  const closed = new Map();
  for (const [index, after] of states.entries()) {
    const before = states[index - 1] ?? after;
    for (const finding of before.findings) closed.set(findingKey(finding), { ...finding, before, after });
    for (const finding of after.findings) closed.delete(findingKey(finding));
  }
  return [...closed.values()].map(({ before, after, ...finding }) => ({
    ...finding,
    state: whyClosed(finding, before, after),
  }));
}

/**
 * What closed in a month, and the cases that turned critical with no approval but did not end so. The rules leave some of these open, so `surely`
 * has those that count on any reading, and `perhaps` those that count on some.
 */
export function monthClosures(history, month, withFleeting) {
  const states = statesDuring(history, month, withFleeting);
  const closed = closedFindings(states);
  const resolved = closed.filter(({ state }) => state === 'resolved');
  const isUnapproved = (finding) => finding?.severity === 'critical' && finding.status === 'open';
  const dayOf = ({ instant }) => dayAt(instant, month.zone);
  const [surely, perhaps] = [new Set(), new Set()];
  for (const key of new Set(states.flatMap(({ findings }) => findings.filter(isUnapproved).map(findingKey)))) {
    const held = states.map(({ findings }) => findings.find((finding) => findingKey(finding) === key));
    const firstBreak = held.findIndex((finding) => !isUnapproved(finding));
    const turned = states.filter((_, at) => firstBreak >= 0 && at > firstBreak && isUnapproved(held[at]));
    if (turned.length === 0 || isUnapproved(held.at(-1))) continue;
    for (const finding of held) if (finding) perhaps.add(caseKey(finding));
    const lastHeld = held.findLast(Boolean);
    const isAbandoned = isUnapproved(lastHeld) && closed.some((it) => findingKey(it) === key && it.state === 'retired');
    const wasNeverApprovedOn = (day) =>
      states.every((state, at) => dayOf(state) !== day || held[at]?.status !== 'excepted');
    if (!isAbandoned && turned.map(dayOf).some(wasNeverApprovedOn)) surely.add(caseKey(lastHeld));
  }
  return { closed, resolved, cameAndWent: { surely: [...surely], perhaps: [...perhaps] } };
}
