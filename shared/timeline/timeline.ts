import { pMapIterable } from 'p-map';
import { type Entry, isEntryOf } from '../ledger/format.ts';
import { range } from '../ledger/ledger.ts';
import { StoreError } from '../ledger/store.ts';
import { addTo, compareText } from '../rbac/collections.ts';
import type { Taken } from '../records/events.ts';
import type { ClusterRecord, HashedPolicy, SnapshotRecord } from '../records/fleet.ts';
import type { LedgerIndex } from '../records/ledger-index.ts';
import { orderSnapshots } from '../records/snapshot-order.ts';
import { type FleetState, fleetAfterEntry, fleetAt, policyAt, type When, withExpectedClusters } from './fleet-state.ts';
import { selectedClusters, type View } from './view.ts';

/** A snapshot in its place, with its changes from the one before where a run recorded them. */
export interface TimelineSnapshot extends Pick<Taken, 'takenAt' | 'manifest'> {
  run: number;
  /** It was recorded after a newer one, so the run that recorded the next did not compare with it. */
  late: boolean;
  recorded?: Pick<Taken, 'changes' | 'sideChanges'>;
}

/** What the ledger holds on the time from one state of the fleet to a later one. */
export interface Timeline {
  opening: FleetState;
  /** The end, and the clusters that are selected. */
  view: View;
  /** The entries recorded in that time. */
  entries: Entry[];
  /** By cluster id: the snapshot in force at the opening, if there was one, and each since, in order. */
  snapshots: Map<string, TimelineSnapshot[]>;
  /** The selected clusters, but for those that were retired before the opening. */
  clusters: ClusterRecord[];
}

/** The start of all time, for a timeline of everything on record. */
export const BEGINNING: When = { run: 0 };

/** The last instant before a span, which is where its timeline opens. */
export function justBefore(instant: string): When {
  return { time: new Date(Date.parse(instant) - 1) };
}

export async function openTimeline(view: View, since: When): Promise<Timeline> {
  const { index, fleet } = view;
  const opening = withExpectedClusters(
    'run' in since ? await fleetAfterEntry(index, since.run) : await fleetAt(index, since.time),
  );
  const opened = new Map(opening.clusters.map((cluster) => [cluster.id, cluster]));

  // No snapshot is recorded before it is taken, so those of this time are in the entries after the opening.
  const entries: Entry[] = [];
  const onTime = new Map<string, TimelineSnapshot[]>();
  const seqs = range(opening.seq + 1, Math.max(fleet.seq, fleet.lastRun));
  for await (const entry of pMapIterable(seqs, index.entry, { concurrency: 8 })) {
    if (entry.seq <= fleet.seq) entries.push(entry);
    for (const result of isEntryOf(entry, 'run') ? entry.event.clusters : []) {
      if ('reason' in result || result.status === 'late') continue;
      const { id, takenAt, manifest } = result;
      addTo(onTime, id, { run: entry.seq, takenAt, manifest, late: false, recorded: result });
    }
  }

  function orderedSnapshots({ id, snapshot: last }: ClusterRecord): TimelineSnapshot[] {
    const late = (index.late.get(id) ?? []).map((record) => ({ ...record, late: true }));
    const first = opened.get(id)?.snapshot;
    const isAfterOpening = ({ run, takenAt }: TimelineSnapshot): boolean =>
      !first || takenAt > first.takenAt || (takenAt === first.takenAt && run > first.run && 'run' in since);
    const atOpening = first ? [{ ...first, late: late.some(({ run }) => run === first.run) }] : [];
    const all = orderSnapshots([...atOpening, ...[...(onTime.get(id) ?? []), ...late].filter(isAfterOpening)]);
    return all.filter(({ takenAt }, at) => takenAt <= (last?.takenAt ?? '') || (first && at === 0));
  }
  return {
    opening,
    view,
    entries,
    snapshots: new Map(fleet.clusters.map((cluster) => [cluster.id, orderedSnapshots(cluster)])),
    clusters: selectedClusters(view).filter(({ id }) => !opened.get(id)?.retired),
  };
}

export function openingRecord({ opening }: Timeline, { id }: { id: string }): ClusterRecord | undefined {
  return opening.clusters.find((cluster) => cluster.id === id);
}

/** The snapshots of a cluster that came after the opening. */
export function newSnapshots(timeline: Timeline, cluster: { id: string }): TimelineSnapshot[] {
  return timeline.snapshots.get(cluster.id)?.slice(openingRecord(timeline, cluster)?.snapshot ? 1 : 0) ?? [];
}

/** All that is stored about a snapshot, as the run that recorded it left it. */
export async function loadRecord(
  index: LedgerIndex,
  id: string,
  { run, late }: TimelineSnapshot,
): Promise<SnapshotRecord> {
  const record = late
    ? index.late.get(id)?.find((each) => each.run === run)
    : (await index.fleetAfter(run)).byId.get(id)?.snapshot;
  if (!record)
    throw new StoreError(`Entry ${run} lists a snapshot of ${id} that its fleet lacks. Run \`rbac-ledger verify\`.`);
  return record;
}

export interface PolicyChange {
  from: string;
  policy: HashedPolicy;
  /** It was in force before the ledger's first entry, or came with that entry. Its content may be far older. */
  isFirst: boolean;
}

/** The policy at the opening, and each one that followed it. The first counts from the opening in any case. */
export async function policyHistory({ opening, view, entries, snapshots }: Timeline): Promise<PolicyChange[]> {
  const { index, fleet } = view;
  const start = new Date(opening.time.getTime() + 1).toISOString();
  const history: PolicyChange[] = [];
  function add(from: string, policy: HashedPolicy | null, isFirst: boolean): void {
    if (policy && policy.hash !== history.at(-1)?.policy.hash)
      history.push({ from: history.length > 0 ? from : start, policy, isFirst });
  }
  add(start, opening.policy, opening.seq === 0);
  const ledgerBegan = opening.seq === 0 ? (await index.entry(1)).recordedAt : '';
  const imports = [...snapshots.values()].flat().filter(({ takenAt }) => takenAt >= start && takenAt < ledgerBegan);
  for (const { run, takenAt } of imports.sort((a, b) => compareText(a.takenAt, b.takenAt))) {
    const isOther = (await index.fleetAfter(run)).policy !== history.at(-1)?.policy.hash;
    if (isOther) add(takenAt, await policyAt(index, takenAt), true);
  }
  for (const entry of entries)
    if (isEntryOf(entry, 'run'))
      add(entry.recordedAt, await index.policy(entry.event.policy, entry.recordedAt), entry.seq === 1);
  add(fleet.time.toISOString(), fleet.policy, fleet.seq === 0);
  return history;
}

/** A retired cluster's name may have passed to another. */
export function distinctName({ clusters }: Timeline, { id, name, retired }: ClusterRecord): string {
  return retired && clusters.some((other) => other.id !== id && other.name === name)
    ? `${name} (retired ${retired.at})`
    : name;
}
