import { addDays, dayAt, HOUR, MINUTE } from './calendar.ts';
import { ALIAS, APPROVABLE, GROUPS, HOLDERS, OTHER_CASE, TEMPORARY, VIEWER, ZONES } from './world.ts';

// Random edits to a cluster's grants and to the policy.

const HARMLESS_ACCESS = [
  ['harmless', null],
  ['harmless', 'shop'],
];
const RISKY_ACCESS = [
  ['secrets-reader', 'shop'],
  ['secrets-reader', null],
  ['cluster-admin', null],
  ['cluster-admin', null],
];

/** A subject has one role in a scope, so each finding has one role, and belongs to one case. */
function withGrant(grants, grant) {
  const others = grants.filter((each) => each.subject !== grant.subject || each.namespace !== grant.namespace);
  return [...others, grant];
}

function randomGrant({ dice, calm, allowed }, now) {
  const [role, namespace] = dice.pick(
    calm && dice.chance(0.95) ? HARMLESS_ACCESS : [...HARMLESS_ACCESS, ...RISKY_ACCESS],
  );
  const holders = allowed.includes('other names') ? [...HOLDERS, `user:${ALIAS}`, `user:${OTHER_CASE}`] : HOLDERS;
  if (dice.chance(0.85) || !allowed.includes('temporary')) return { subject: dice.pick(holders), role, namespace };
  const expires = now - (now % HOUR) + dice.between(2, 72) * HOUR + 59 * MINUTE;
  return { subject: TEMPORARY, role, namespace, expires };
}

export function editGrants(story, grants, now) {
  const { dice } = story;
  const kept = grants.filter(() => dice.chance(0.8));
  const added = Array.from({ length: dice.between(0, 2) }, () => randomGrant(story, now));
  return added.reduce(withGrant, kept);
}

export function editViewer({ dice, calm }, grants) {
  if (calm || dice.chance(0.6)) return grants;
  return withGrant(grants, { subject: VIEWER, role: dice.pick(['viewer', 'cluster-admin']), namespace: null });
}

function addEntry({ dice, policy }, approved) {
  const free = APPROVABLE.filter(({ id }) => !policy.register.some((entry) => entry.id === id));
  if (free.length === 0) return false;
  const expires = addDays(approved, dice.pick([1, 3, 6, 60]));
  policy.register.push({ ...dice.pick(free), cluster: dice.pick(['*', '*', 'prod']), approved, expires });
  return true;
}

/** Each changes `story.policy`, or returns false if it cannot. */
const POLICY_EDITS = {
  leaver({ dice, policy }, today) {
    const person = dice.pick(policy.roster);
    person.left = person.left === 'no' ? dice.pick(['yes', addDays(today, dice.between(0, 2))]) : 'no';
  },
  membership({ dice, policy }) {
    const person = dice.pick(policy.roster);
    const group = dice.pick(GROUPS);
    const others = person.groups.filter((each) => each !== group);
    person.groups = person.groups.includes(group) ? others : [...others, group];
  },
  alias({ policy: { roster } }) {
    roster[0].aliases = roster[0].aliases.length > 0 ? [] : [ALIAS];
  },
  'entry added': (story, today) => addEntry(story, addDays(today, -story.dice.between(0, 3))),
  'entry approved later': (story, today) => addEntry(story, addDays(today, story.dice.between(1, 3))),
  'entry removed'({ dice, policy }) {
    if (policy.register.length === 0) return false;
    policy.register = dice.shuffle(policy.register).slice(1);
  },
  'entry renewed'({ dice, policy }, today) {
    const entry = policy.register.find(({ expires }) => expires <= addDays(today, 2));
    if (!entry) return false;
    Object.assign(entry, { approved: today, expires: addDays(today, dice.pick([3, 60])) });
  },
  'time zone'({ dice, policy }) {
    policy.timeZone = dice.pick(ZONES.filter((zone) => zone !== policy.timeZone));
  },
};

export const POLICY_KINDS = Object.keys(POLICY_EDITS);

/** Says whether the edit could be made. */
export const editPolicy = (story, kind, now) => POLICY_EDITS[kind](story, dayAt(now, story.policy.timeZone)) !== false;
