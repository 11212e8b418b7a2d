import { DAY, HOUR, MINUTE } from './calendar.ts';
import { newDice } from './dice.ts';
import { editGrants, editPolicy, editViewer, POLICY_KINDS } from './edits.ts';
import { CLUSTERS, GROUPS, PEOPLE, renamed, ZONES } from './world.ts';

// A history is plain data: steps in the order in which they are recorded, and the time at which questions are asked.
// A step has a `kind`, a time `at` and a `command`:
//   snapshot   `policy`, `dumps`, the `broken` clusters and perhaps `takenAt`
//   rename     `cluster` and `to`
//   retire     `cluster`
//   report     `period`
// A dump is a `file` with the `grants` of a `cluster`, and counts from its `takenAt`.

const DECEMBER = Date.parse('2026-12-01T00:00Z');

const dumpsOf = (story, cluster) => story.dumps.filter((dump) => dump.cluster === cluster);
const newestTime = (story, cluster) => Math.max(...dumpsOf(story, cluster).map(({ takenAt }) => takenAt));
const wholeHour = (instant) => instant - (instant % HOUR);

/** The docs do not say whether a dump that only fills in the past ends an outage, so no history has one. */
const mayImport = (story, cluster, takenAt) =>
  story.live.includes(cluster) && (!story.failing.has(cluster) || takenAt >= newestTime(story, cluster));

/** Reads new dumps. Without `takenAt` they are taken now. */
function read(story, clusters, takenAt?, isOutage = story.failing.size > 0) {
  const dated = takenAt ?? (story.afterTheFact ? story.now : undefined);
  const time = dated ?? story.now;
  const dumps = clusters.map((cluster, index) => {
    const earlier = dumpsOf(story, cluster).filter((dump) => dump.takenAt <= time);
    const before = earlier.toSorted((a, b) => a.takenAt - b.takenAt).at(-1);
    const edited = editGrants(story, before?.grants ?? editGrants(story, [], time), time);
    // A run's clusters are read a millisecond apart. A mismatch that moved in two of them would show in between.
    // Nor does it move during an outage, since the finding of an unreadable cluster stays open whatever the others show.
    const grants = index === 0 && !isOutage ? editViewer(story, edited) : edited;
    return { file: `dump-${story.dumps.length + index}.json`, cluster, takenAt: time, dated: !!dated, grants };
  });
  story.dumps.push(...dumps);
  return { command: 'snapshot', takenAt: dated, dumps, broken: [] };
}

/** Each gives a step, or nothing if the story so far does not allow it. */
const STEPS = {
  ordinary: (story) => read(story, story.dice.shuffle(story.live)),
  'some clusters': (story) => story.live.length > 1 && read(story, story.dice.shuffle(story.live).slice(1)),
  backdated(story) {
    const takenAt = wholeHour(story.now) - story.dice.between(0, 30) * HOUR;
    const clusters = story.live.filter((cluster) => newestTime(story, cluster) < takenAt);
    return clusters.length > 0 && read(story, clusters, takenAt);
  },
  late(story) {
    const cluster = story.dice.pick(story.live);
    const takenAt = wholeHour(newestTime(story, cluster)) - story.dice.between(1, 120) * HOUR;
    return Number.isFinite(takenAt) && mayImport(story, cluster, takenAt) && read(story, [cluster], takenAt);
  },
  corrected(story) {
    const dump = story.dice.pick(story.dumps.filter((it) => it.dated && mayImport(story, it.cluster, it.takenAt)));
    return dump && read(story, [dump.cluster], dump.takenAt);
  },
  'read again'(story) {
    // A file with no date keeps its time only while it is the last that was read of its cluster.
    const isLast = (dump) =>
      dump === dumpsOf(story, dump.cluster).at(-1) && dump.takenAt === newestTime(story, dump.cluster);
    const usable = story.dumps.filter((it) => mayImport(story, it.cluster, it.takenAt) && (it.dated || isLast(it)));
    const dump = story.dice.pick(usable);
    if (!dump) return undefined;
    story.dumps.push(dump);
    return { command: 'snapshot', takenAt: dump.dated ? dump.takenAt : undefined, dumps: [dump], broken: [] };
  },
  outage(story) {
    // A run in which no file can be read is refused, so another cluster is read beside the broken one.
    const [broken, ...others] = story.dice.shuffle(story.live);
    if (story.afterTheFact || others.length === 0 || dumpsOf(story, broken).length === 0) return undefined;
    return { ...read(story, others, undefined, true), broken: [broken] };
  },
  rename(story) {
    const cluster = story.dice.pick(story.live);
    if (dumpsOf(story, cluster).length === 0) return undefined;
    story.names[cluster] = renamed(story.names[cluster]);
    return { command: 'rename', cluster, to: story.names[cluster] };
  },
  retire(story) {
    const cluster = story.dice.pick(story.live);
    const early = story.now < DECEMBER - 3 * DAY;
    if (early || story.live.length < story.clusters.length || dumpsOf(story, cluster).length === 0) return undefined;
    story.live = story.live.filter((each) => each !== cluster);
    return { command: 'retire', cluster };
  },
  'report stored': (story) =>
    !story.afterTheFact && story.now > DECEMBER + DAY && { command: 'report', period: '2026-11' },
};

const IRREGULAR_KINDS = [...Object.keys(STEPS).filter((kind) => kind !== 'ordinary'), ...POLICY_KINDS];
export const STEP_KINDS = ['ordinary', ...IRREGULAR_KINDS];
const TRAITS = ['temporary', 'other names', 'after the fact'];

function makeStep(story, kind) {
  if (kind in STEPS) return STEPS[kind](story);
  if (!editPolicy(story, kind, story.now)) return undefined;
  // Only a run records a policy.
  const carrier = story.dice.pick(['ordinary', 'some clusters', 'read again'].filter((it) => story.kinds.includes(it)));
  return STEPS[carrier](story) || STEPS.ordinary(story);
}

function tryStep(story, kind) {
  const step = makeStep(story, kind);
  if (!step) return false;
  for (const { cluster } of step.dumps ?? []) story.failing.delete(cluster);
  for (const cluster of step.broken ?? []) story.failing.add(cluster);
  const at = story.afterTheFact ? story.importedAt + story.steps.length * MINUTE : story.now;
  story.steps.push({ kind, at, ...step, ...(step.dumps && { policy: structuredClone(story.policy) }) });
  return true;
}

async function newStory(seed, allowed) {
  const dice = await newDice(seed);
  const clusters = CLUSTERS.slice(0, dice.between(2, 3));
  // Few findings and no stale snapshot, so that a verdict can be clear.
  const calm = seed % 3 === 0;
  const roster = PEOPLE.map((user) => ({
    user,
    aliases: [],
    groups: GROUPS.filter(() => dice.chance(0.4)),
    left: 'no',
  }));
  return {
    dice,
    allowed,
    kinds: ['ordinary', ...IRREGULAR_KINDS.filter((kind) => dice.chance(0.8) && allowed.includes(kind))],
    afterTheFact: seed % 4 === 0 && allowed.includes('after the fact'),
    calm,
    importedAt: Date.parse(dice.pick(['2026-12-18T10:00Z', '2027-01-04T10:00Z'])),
    policy: { timeZone: dice.pick(ZONES), maxAgeDays: calm ? 35 : dice.pick([2, 4, 35]), roster, register: [] },
    clusters,
    live: clusters,
    names: Object.fromEntries(clusters.map((cluster) => [cluster, cluster])),
    failing: new Set(),
    dumps: [],
    steps: [],
    now: 0,
  };
}

/** 12 to 20 days around the end of November 2026, with the `allowed` kinds of step and traits. */
export async function generateHistory(seed, allowed = [...STEP_KINDS, ...TRAITS]) {
  const story = await newStory(seed, allowed);
  const { dice } = story;
  const [firstDay, lastDay] = [-dice.between(7, 11), dice.between(4, 8)];

  story.now = DECEMBER + firstDay * DAY + 9.5 * HOUR;
  if (story.kinds.includes('entry added')) for (let i = 0; i < 2; i++) editPolicy(story, 'entry added', story.now);
  if (story.kinds.includes('alias') && dice.chance(0.5)) editPolicy(story, 'alias', story.now);
  if (!story.kinds.includes('some clusters') || dice.chance(0.7)) tryStep(story, 'ordinary');
  else tryStep(story, 'some clusters');

  // Kinds are dealt from a deck, so that each comes up. One that cannot be played yet stays on top.
  const deck = Array.from({ length: 30 }, () => dice.shuffle(story.kinds)).flat();
  for (let day = firstDay + 1; day < lastDay; day++) {
    const hours = dice.shuffle([1, 5, 9, 13, 17, 21]).slice(0, dice.between(0, 4));
    for (const hour of hours.sort((a, b) => a - b)) {
      story.now = DECEMBER + day * DAY + hour * HOUR + dice.between(1, 58) * MINUTE;
      const played = deck.findIndex((kind) => tryStep(story, kind));
      if (played >= 0) deck.splice(played, 1);
      else tryStep(story, 'ordinary');
    }
  }
  story.now = DECEMBER + lastDay * DAY + 9.5 * HOUR;
  tryStep(story, 'ordinary');

  const soonAfter = story.steps.at(-1).at + 2 * HOUR;
  const askedAt = dice.chance(0.5) ? soonAfter : Date.parse('2027-01-05T12:00Z');
  return { seed, afterTheFact: story.afterTheFact, clusters: story.clusters, steps: story.steps, askedAt };
}
