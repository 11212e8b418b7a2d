import { addDays, DAY, dayAt } from './calendar.ts';
import { CONSTANT_GRANTS, EXPIRING_DAYS } from './world.ts';

// What was true at an instant, worked out from a history's steps alone. It shares no code with the product, and is
// naive on purpose: every answer goes through all the steps again.

/** A step's entry is recorded just after the snapshots that it takes, and within the same second. */
export const recordedAt = (step) => step.at + 500;

export const grantKey = ({ subject, role, namespace }) => `${subject} ${role} ${namespace ?? 'cluster-wide'}`;

const content = ({ grants }) => String(grants.map((grant) => `${grantKey(grant)} ${grant.expires}`).sort());
const stepsBy = (history, instant) => history.steps.filter((step) => recordedAt(step) <= instant);

/** All snapshots, by when they were taken and then by when they were recorded. A dump read again is not a new one. */
export function allSnapshots(history) {
  const readings = history.steps
    .flatMap((step) =>
      (step.dumps ?? []).map((dump) => ({ ...dump, grants: [...CONSTANT_GRANTS, ...dump.grants], step })),
    )
    .sort((a, b) => a.takenAt - b.takenAt || a.step.at - b.step.at);
  return readings.filter((reading, index) => {
    const before = readings.slice(0, index).findLast(({ cluster }) => cluster === reading.cluster);
    return before?.takenAt !== reading.takenAt || content(before) !== content(reading);
  });
}

export function retiredAt(history, cluster) {
  const step = history.steps.find((each) => each.command === 'retire' && each.cluster === cluster);
  return step ? recordedAt(step) : Infinity;
}

function policyAt(history, instant, inForce) {
  const lastRun = stepsBy(history, instant).findLast((step) => step.policy);
  if (lastRun) return lastRun.policy;
  const { policy } = history.steps.findLast((step) => inForce.some((each) => each.step === step)) ?? history.steps[0];
  const today = dayAt(instant, policy.timeZone);
  return { ...policy, register: policy.register.filter(({ approved }) => approved <= today) };
}

function isOnRecord(history, instant, cluster) {
  return stepsBy(history, instant).some(
    (step) => step.broken?.includes(cluster) || step.dumps?.some((dump) => dump.cluster === cluster),
  );
}

function coverageStatus(history, instant, { cluster, takenAt }, policy) {
  const lastReading = stepsBy(history, instant).findLast(
    (step) => step.broken?.includes(cluster) || step.dumps?.some((dump) => dump.cluster === cluster),
  );
  if (lastReading?.broken.includes(cluster) && takenAt < lastReading.at) return 'unreadable';
  return instant - takenAt > policy.maxAgeDays * DAY ? 'stale' : 'current';
}

/** The roster's row for a subject, under any of the person's names and in any letter case. */
export function findPerson({ roster }, subject) {
  return roster.find(({ user, aliases }) =>
    [user, ...aliases].some((name) => `user:${name}` === subject.toLowerCase()),
  );
}

export function groupMembers({ roster }, subject) {
  return roster
    .filter(({ groups }) => groups.some((name) => `group:${name}` === subject))
    .map((it) => `user:${it.user}`);
}

/** The checks that fire on a grant, each with its severity. */
function checksOn(grant, { instant, today, policy, grants }) {
  const { cluster, subject, role, namespace, expires } = grant;
  const holds = (name) => grants.filter((each) => each.subject === subject && each.role === name);
  const isAdmin = holds('cluster-admin').some((each) => each.cluster === cluster);
  const left = findPerson(policy, subject)?.left ?? 'no';
  const fired = [];
  if (role === 'cluster-admin') fired.push(['cluster-admin', 'critical']);
  if (role === 'secrets-reader' && !isAdmin) fired.push(['secrets-read', namespace ? 'high' : 'critical']);
  if (left === 'yes' || (left !== 'no' && left < today)) fired.push(['departed-user', 'critical']);
  if (expires && expires < instant) fired.push(['temporary-overdue', 'critical']);
  if (role === 'cluster-admin' && holds('viewer').length > 0)
    fired.push(['cluster-mismatch', cluster === 'prod' ? 'critical' : 'high']);
  return fired;
}

const entryNames = (entry, finding) =>
  entry.subject === finding.subject &&
  entry.namespace === finding.namespace &&
  entry.checks.includes(finding.check) &&
  ['*', finding.cluster].includes(entry.cluster);

export function findingsIn(state) {
  const holding = state.policy.register.filter((it) => it.approved <= state.today && state.today <= it.expires);
  return state.grants
    .flatMap((grant) => checksOn(grant, state).map(([check, severity]) => ({ ...grant, check, severity })))
    .map((finding) => ({ ...finding, status: holding.some((it) => entryNames(it, finding)) ? 'excepted' : 'open' }));
}

function entryState(entry, today, findings) {
  if (entry.approved > today) return 'invalid';
  if (entry.expires < today) return 'expired';
  if (!findings.some((finding) => entryNames(entry, finding))) return 'unused';
  return entry.expires <= addDays(today, EXPIRING_DAYS) ? 'expiring' : 'active';
}

/** The fleet at an instant. Fewer `snapshots` than all give it as it stood before one of them was replaced. */
export function stateAt(history, instant, snapshots = allSnapshots(history)) {
  const inForce = history.clusters
    .filter((cluster) => instant < retiredAt(history, cluster))
    .map((cluster) => snapshots.findLast((each) => each.cluster === cluster && each.takenAt <= instant))
    .filter(Boolean);
  const policy = policyAt(history, instant, inForce);
  const today = dayAt(instant, policy.timeZone);
  const grants = inForce.flatMap(({ cluster, grants }) => grants.map((grant) => ({ cluster, ...grant })));
  const findings = findingsIn({ instant, today, policy, grants });
  const coverage = inForce.map((snapshot) => ({
    cluster: snapshot.cluster,
    // A cluster that is not on record yet has the name under which it was imported.
    name:
      stepsBy(history, isOnRecord(history, instant, snapshot.cluster) ? instant : snapshot.step.at).findLast(
        (it) => it.to && it.cluster === snapshot.cluster,
      )?.to ?? snapshot.cluster,
    status: coverageStatus(history, instant, snapshot, policy),
    takenAt: snapshot.takenAt,
  }));
  const entries = policy.register.map((entry) => ({ id: entry.id, state: entryState(entry, today, findings) }));
  return { instant, today, policy, grants, findings, coverage, entries };
}
