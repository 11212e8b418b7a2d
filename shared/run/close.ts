import pMap from 'p-map';
import { CATALOGUE_VERSION } from '../checks/catalogue.ts';
import { type Entry, isEntryOf } from '../ledger/format.ts';
import type { Draft, Ledger, Slot } from '../ledger/ledger.ts';
import type { Batch } from '../ledger/objects.ts';
import { compareText } from '../rbac/collections.ts';
import type { NotTaken, RunCluster, RunEvent, RunHeader } from '../records/events.ts';
import {
  activeCluster,
  type ClusterRecord,
  type Fleet,
  fleetAfter,
  type HashedPolicy,
  hashPolicy,
  hasSnapshot,
  type LateSnapshot,
  lateSnapshots,
  newCluster,
} from '../records/fleet.ts';
import { entriesSince } from '../records/ledger-index.ts';
import { isServerSource } from '../sources/source.ts';
import { whyRefused } from './admit.ts';
import { type Assessed, assess } from './assess.ts';
import type { Outcome } from './collect.ts';
import { holdsAt, reevaluate } from './evaluate.ts';
import { evaluateFleet, fleetClosures } from './evaluate-fleet.ts';
import { clusterRead, type Plan, type Run, type Target, type Task } from './plan.ts';

interface CloseInput {
  ledger: Ledger;
  objects: Batch;
  run: Run;
  slot: Slot;
  now: Date;
}

const NO_RESULT: NotTaken = {
  status: 'unreadable',
  reason: 'Its worker stopped or ran out of time before it reported.',
};

/** A worker's result holds only if no other run has landed a snapshot of its cluster since the plan. */
async function settleOutcome(
  closing: CloseInput,
  before: ClusterRecord,
  current: ClusterRecord,
  outcome?: Outcome,
): Promise<Assessed | NotTaken> {
  if (!outcome || 'failed' in outcome) return outcome?.failed ?? NO_RESULT;
  if (current.id === before.id && current.snapshot?.run === before.snapshot?.run) return outcome.assessed;
  const reason = whyRefused(outcome.collected, current, closing.run);
  return reason
    ? { status: 'unreadable', reason }
    : assess({ ...closing, before: current, collected: outcome.collected });
}

function withFailure(cluster: ClusterRecord, target: Target, reason: string, at: string): ClusterRecord {
  const { since = at, runs = 0, live } = cluster.failure ?? {};
  const isImport = 'source' in target && !isServerSource(target.source);
  return { ...cluster, failure: { since, at, runs: runs + 1, reason, live: isImport ? live : true } };
}

/** A change of policy or of the clock counts on every cluster, so those that this run did not read are checked again. */
async function reevaluateUnread(
  { objects, slot }: CloseInput,
  cluster: ClusterRecord,
  policy: HashedPolicy,
): Promise<ClusterRecord> {
  const { seq, recordedAt } = slot;
  if (cluster.retired || !hasSnapshot(cluster) || cluster.snapshot.run === seq) return cluster;
  if (holdsAt(cluster.snapshot.judgement, policy, cluster, recordedAt)) return cluster;
  return { ...cluster, snapshot: await reevaluate(objects, cluster, policy, recordedAt, recordedAt) };
}

async function draftEntry(
  closing: CloseInput,
  tasks: Task[],
  outcomes: Map<string, Outcome>,
): Promise<Draft<RunEvent>> {
  const { ledger, objects, run, slot } = closing;
  const before = await fleetAfter(ledger, slot.head);
  const states = new Map(before.clusters.map((cluster) => [cluster.id, cluster]));
  const late: LateSnapshot[] = [];
  const clusters: RunCluster[] = [];

  for (const task of tasks) {
    const { name, discovered } = task.target;
    const outcome = outcomes.get(name);
    const collected = outcome && 'collected' in outcome ? outcome.collected : undefined;
    const read = clusterRead(task, collected);
    const planned = read.snapshot || read.failure ? states.get(read.id) : undefined;
    const current = {
      ...(planned && !planned.retired ? planned : (activeCluster(before, name) ?? newCluster(before, name))),
      ...(discovered && { discovered }),
    };
    const result = await settleOutcome(closing, read, current, outcome);
    clusters.push({ id: current.id, name: current.name, ...('taken' in result ? result.taken : result) });
    if ('taken' in result) {
      const snapshot = { run: slot.seq, ...result.record };
      const uid = current.uid ?? collected?.uid ?? null;
      const { firstTakenAt = snapshot.takenAt } = current;
      // A dump from before an outage does not end it. A corrected file does end the failure to import it.
      const isOlderDump = snapshot.origin.kind === 'import' && snapshot.takenAt < (current.failure?.at ?? '');
      const failure = isOlderDump && current.failure?.live ? current.failure : null;
      if (result.taken.status !== 'late') states.set(current.id, { ...current, uid, firstTakenAt, snapshot, failure });
      else if (!result.isReadAgain) late.push({ cluster: current.id, snapshot });
    } else if (result.status === 'unreadable')
      states.set(current.id, withFailure(current, task.target, result.reason, slot.recordedAt));
  }

  const policy = await objects.put('policy', run.policy, [before.policy]);
  const hashed = hashPolicy(run.policy, policy);
  const formerPolicy = before.policy && before.policy !== policy ? await objects.get(before.policy) : run.policy;
  const closure = fleetClosures(formerPolicy, run.policy);
  const sorted = [...states.values()].sort((a, b) => compareText(a.name, b.name));
  const fleet: Fleet = {
    ...before,
    policy,
    lastRun: slot.seq,
    clusters: await pMap(sorted, (cluster) => reevaluateUnread(closing, cluster, hashed), { concurrency: 1 }),
    late:
      late.length > 0 ? await objects.put('late', [...(await lateSnapshots(objects, before)), ...late]) : before.late,
  };
  const state = await objects.put('fleet', await evaluateFleet(objects, fleet, run.policy, closure, slot.recordedAt));
  return {
    event: { kind: 'run', ...run.header, policy, catalogue: CATALOGUE_VERSION, clusters },
    state,
    files: objects.files,
  };
}

/** Ends a run in one ledger entry. A planned cluster with no outcome is unreadable. Closing it again changes nothing. */
export function closeRun(
  ledger: Ledger,
  { run, tasks }: Plan,
  outcomes: Outcome[],
  now: Date,
): Promise<Entry<RunEvent>> {
  const byName = new Map(outcomes.map((outcome) => [outcome.name, outcome]));
  const objects = ledger.batch();
  // No entry is older than its run or its snapshots, even if the clock has stepped back. Look-ups by time rely on it.
  let latest = Math.max(now.getTime(), Date.parse(run.header.startedAt));
  for (const outcome of outcomes) {
    if ('failed' in outcome) continue;
    Object.assign(objects.files, outcome.files);
    latest = Math.max(latest, Date.parse(outcome.collected.takenAt));
  }
  return ledger.append<RunEvent, Entry<RunEvent>>(
    new Date(latest),
    async (slot) =>
      (await findRun(ledger, slot.head, run.header)) ?? draftEntry({ ledger, objects, run, slot, now }, tasks, byName),
  );
}

async function findRun(
  ledger: Ledger,
  head: Entry | null,
  { id, startedAt }: RunHeader,
): Promise<Entry<RunEvent> | undefined> {
  for await (const entry of entriesSince(ledger, head, startedAt))
    if (isEntryOf(entry, 'run') && entry.event.id === id) return entry;
  return undefined;
}
