import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import type { Ref } from '../ledger/format.ts';
import { lastPassing } from '../ledger/ledger.ts';
import { inMemoryObjects, type MemoryObjects } from '../ledger/objects.ts';
import { memo, remembered } from '../rbac/collections.ts';
import {
  type ClusterRecord,
  type Fleet,
  type HashedPolicy,
  hasSnapshot,
  type SnapshotRecord,
} from '../records/fleet.ts';
import type { LedgerIndex } from '../records/ledger-index.ts';
import { getFindings } from '../records/stored-findings.ts';
import { holdsAt, isUpToDate, reevaluate } from '../run/evaluate.ts';
import { evaluateFleet, surveyKey } from '../run/evaluate-fleet.ts';
import type { FleetState } from './fleet-state.ts';

/** Gives a state of the fleet the findings of its own policy and clock. What must be checked again stays in memory. */
export interface Evaluator {
  objects: MemoryObjects;
  /** With `isToday`, the policy may not be on record yet, and findings that an older version stored are made afresh. */
  fleet<State extends FleetState>(state: State, isToday?: boolean): Promise<State>;
  cluster(cluster: ClusterRecord, state: Pick<FleetState, 'time' | 'seq' | 'policy'>): Promise<ClusterRecord>;
}

/** When the policy's checks, as they are at the end of a time, were recorded. The time's start, if that was earlier. */
async function checksChangedAt(index: LedgerIndex, start: string, end: string): Promise<string> {
  async function checksAfter(seq: number): Promise<string | undefined> {
    const { policy } = await index.fleetAfter(seq);
    return policy ? (await index.policy(policy, end)).checksHash : undefined;
  }
  const [first, last] = [Math.max(await index.seqAt(start), 1), await index.seqAt(end)];
  const differs = async (seq: number): Promise<boolean> => (await checksAfter(seq)) !== (await checksAfter(last));
  if (first >= last || !(await differs(first))) return start;
  return (await index.entry((await lastPassing(first, last - 1, differs)) + 1)).recordedAt;
}

/**
 * With `only`, nothing of any other cluster is read, so that a pack of some clusters holds no evidence of the rest. The
 * findings across the fleet are then those on record.
 */
export function openEvaluator(index: LedgerIndex, only?: Set<string>): Evaluator {
  const objects = inMemoryObjects(index.ledger.store);
  const lastChecked = new Map<string, { stored: SnapshotRecord; from: string; record: SnapshotRecord }>();
  const fleetFindings = new Map<string, Promise<Pick<Fleet, 'clusters'>>>();
  const hasOverdue = remembered(async (hash: Ref<'findings'>) =>
    (await getFindings(objects, hash)).some(({ check, closed }) => check === 'temporary-overdue' && !closed),
  );

  const cluster: Evaluator['cluster'] = async (given, { time, seq, policy }) => {
    if (!policy || given.retired || !hasSnapshot(given) || (only && !only.has(given.id))) return given;
    const [stored, now] = [given.snapshot, time.toISOString()];
    // An import is checked when it is recorded, so a grant that was overdue then may not have been yet.
    const wasCheckedLater = stored.run > seq && (await hasOverdue(stored.judgement.findings));
    if (!wasCheckedLater && holdsAt(stored.judgement, policy, given, now)) return given;
    const last = lastChecked.get(given.id);
    const isKnown =
      last &&
      isDeepStrictEqual(last.stored, stored) &&
      last.from <= now &&
      holdsAt(last.record.judgement, policy, given, now);
    if (isKnown) return { ...given, snapshot: last.record };
    const record = await reevaluate(objects, given, policy, now, await checksChangedAt(index, stored.takenAt, now));
    lastChecked.set(given.id, { stored, from: now, record });
    return { ...given, snapshot: record };
  };

  async function today(given: ClusterRecord, policy: HashedPolicy, now: string): Promise<ClusterRecord> {
    if (given.retired || !hasSnapshot(given) || isUpToDate(given.snapshot.judgement, policy, given, now)) return given;
    return { ...given, snapshot: await reevaluate(objects, given, policy, now, now) };
  }

  async function fleet<State extends FleetState>(state: State, isToday = false): Promise<State> {
    const { policy, surveyed } = state;
    if (!policy) return state;
    const now = state.time.toISOString();
    const evaluate = (each: ClusterRecord): Promise<ClusterRecord> =>
      isToday ? today(each, policy, now) : cluster(each, state);
    const clusters = await pMap(state.clusters, evaluate, { concurrency: 2 });
    const key = surveyKey(clusters, policy.policy);
    if (only || key === surveyed) return { ...state, clusters };
    const across = await memo(fleetFindings, `${surveyed} ${key} ${clusters.map(({ id }) => id)}`, () =>
      evaluateFleet(objects, { clusters, surveyed }, policy.policy, () => (isToday ? 'policy' : 'resolved'), now),
    );
    return {
      ...state,
      clusters: clusters.map((each, at) => ({ ...each, fleetFindings: across.clusters[at]?.fleetFindings ?? null })),
    };
  }
  return { objects, fleet, cluster };
}
