import { addToDay, daysBetween, endOfDay, startOfDay, toDay } from '../input/dates.ts';
import { maxText, minText, sortedSet } from '../rbac/collections.ts';
import type { ClusterRecord, HashedPolicy } from '../records/fleet.ts';
import { type Evaluator, openEvaluator } from './evaluator.ts';
import { findingsIn, type ViewFindings } from './findings.ts';
import { type FleetState, fleetAt, withExpectedClusters } from './fleet-state.ts';
import { loadRecord, newSnapshots, policyHistory, type Timeline } from './timeline.ts';
import { selectedClusters } from './view.ts';

export interface TimelineDay {
  day: string;
  /** Its first and last instants. A span's first and last day may be cut short. */
  start: string;
  end: string;
}

/** One cluster from an instant until its next state: what was in force, with its findings under that policy and clock. */
export interface ClusterState {
  cluster: ClusterRecord;
  policy: HashedPolicy;
  /** The instant at which it was looked at. Its snapshot may have come into force a little earlier, at `from`. */
  asOf: string;
  from: string;
  /** Null for the state at the opening, which lies just before the span. */
  day: TimelineDay | null;
}

/** A timeline with the states of its clusters. */
export interface EvaluatedTimeline extends Timeline {
  zone: string;
  days: TimelineDay[];
  /** At its end. */
  findings: ViewFindings;
  states(cluster: ClusterRecord): Promise<ClusterState[]>;
}

/** The fleet at one instant, exactly as `--at` gives it. */
interface Checkpoint extends Omit<FleetState, 'clusters'> {
  day: TimelineDay | null;
  clusters: Map<string, ClusterRecord>;
}

function daysIn(start: string, end: string, zone: string): TimelineDay[] {
  const first = toDay(start, zone);
  return Array.from({ length: Math.max(daysBetween(first, toDay(end, zone)), 0) + 1 }, (_, offset) => {
    const day = addToDay(first, { days: offset });
    const [from, to] = [startOfDay(day, zone).toISOString(), endOfDay(day, zone).toISOString()];
    return { day, start: maxText(from, start), end: minText(to, end) };
  });
}

/** Each day's first and last instant, each change of the fleet or its policy, and each dump that none of those would show. */
async function checkpointTimes(timeline: Timeline, days: TimelineDay[]): Promise<string[]> {
  const changes = timeline.entries.filter(({ event }) => ['run', 'retire', 'rename'].includes(event.kind));
  const times = sortedSet([
    ...days.flatMap(({ start, end }) => [start, end]),
    ...changes.map(({ recordedAt }) => recordedAt),
    ...(await policyHistory(timeline)).map(({ from }) => from),
  ]);
  const replaced = [...timeline.snapshots.values()].flatMap((snapshots) => {
    let next = 0;
    return snapshots.filter(({ takenAt }, at) => {
      while ((times[next] ?? takenAt) < takenAt) next++;
      return at < snapshots.length - 1 && (snapshots[at + 1]?.takenAt ?? '') <= (times[next] ?? '');
    });
  });
  return sortedSet([...times, ...replaced.map(({ takenAt }) => takenAt)]);
}

async function takeCheckpoints(
  timeline: Timeline,
  days: TimelineDay[],
  { view, evaluator }: ViewFindings,
): Promise<Checkpoint[]> {
  const toCheckpoint = (state: FleetState, day: TimelineDay | null = null): Checkpoint => ({
    ...state,
    day,
    clusters: new Map(state.clusters.map((cluster) => [cluster.id, cluster])),
  });
  const checkpoints = [toCheckpoint(await evaluator.fleet(timeline.opening))];
  for (const instant of await checkpointTimes(timeline, days)) {
    const [time, day] = [new Date(instant), days.findLast(({ start }) => start <= instant)];
    if (!day || time <= timeline.opening.time || time >= view.time) continue;
    checkpoints.push(toCheckpoint(await evaluator.fleet(withExpectedClusters(await fleetAt(view.index, time))), day));
  }
  return [...checkpoints, toCheckpoint(view.fleet, days.at(-1))];
}

/** A cluster at each checkpoint, and at each snapshot that another of the same time replaced. */
async function clusterStates(
  timeline: Timeline,
  checkpoints: Checkpoint[],
  evaluator: Evaluator,
  { id }: ClusterRecord,
): Promise<ClusterState[]> {
  const waiting = newSnapshots(timeline, { id });
  const states: ClusterState[] = [];
  for (const { clusters, policy, day, time } of checkpoints) {
    const cluster = clusters.get(id);
    if (!cluster || !policy) continue;
    const asOf = time.toISOString();
    // A run's snapshot is taken a moment before its policy is recorded, and the two count together.
    let from = asOf;
    const count = day ? waiting.findLastIndex(({ takenAt }) => takenAt <= (cluster.snapshot?.takenAt ?? '')) + 1 : 0;
    for (const [at, snapshot] of waiting.splice(0, count).entries()) {
      from = maxText(snapshot.takenAt, day?.start ?? '');
      if (at === count - 1) break;
      const record = await loadRecord(timeline.view.index, id, snapshot);
      const replaced = {
        ...cluster,
        snapshot: record,
        retired: null,
        fleetFindings: states.at(-1)?.cluster.fleetFindings ?? null,
      };
      // With `seq` 0 it counts as recorded later than this instant, as an import is.
      const evaluated = await evaluator.cluster(replaced, { time: new Date(from), seq: 0, policy });
      states.push({ cluster: evaluated, policy, from, asOf: from, day });
    }
    states.push({ cluster, policy, from, asOf, day });
    if (cluster.retired) break;
  }
  return states;
}

export interface EvaluationOptions {
  /** The first instant of its first day. */
  start: string;
  /** The time zone of its days, if not the one in force at its end. */
  zone?: string;
  /** Nothing is read of a cluster that is not selected. */
  isolated?: boolean;
}

/** Works out a timeline's states. Only hashes are held for the fleet, and `loadStates` reads one cluster at a time. */
export async function evaluateTimeline(timeline: Timeline, options: EvaluationOptions): Promise<EvaluatedTimeline> {
  const { start, isolated, zone = timeline.view.policy.timeZone } = options;
  const only = isolated ? new Set(timeline.clusters.map(({ id }) => id)) : undefined;
  const findings = await findingsIn(timeline.view, openEvaluator(timeline.view.index, only));
  const { view, evaluator } = findings;
  const days = daysIn(start, view.time.toISOString(), zone);
  const checkpoints = await takeCheckpoints(timeline, days, findings);
  const ids = new Set(timeline.clusters.map(({ id }) => id));
  return {
    ...timeline,
    view,
    clusters: selectedClusters(view).filter(({ id }) => ids.has(id)),
    zone,
    days,
    findings,
    states: (cluster) => clusterStates(timeline, checkpoints, evaluator, cluster),
  };
}
