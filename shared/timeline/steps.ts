import { pMapIterable } from 'p-map';
import { DIFFED_PARTS, diffGuardrails } from '../guardrails/diff.ts';
import { diffExpiries } from '../guardrails/expiry-diff.ts';
import type { Ref } from '../ledger/format.ts';
import type { ObjectReader } from '../ledger/objects.ts';
import { type Diff, diffAccess, type GrantChange } from '../rbac/diff.ts';
import type { Access } from '../rbac/grants.ts';
import type { Part } from '../rbac/snapshot.ts';
import type { Taken } from '../records/events.ts';
import { type ClusterRecord, loadAccess, loadParts, type SnapshotRecord } from '../records/fleet.ts';
import { getChanges, type SideChanges } from '../records/stored-changes.ts';
import { membersBetween, stepFrom } from '../run/side-changes.ts';
import { loadRecord, type Timeline, type TimelineSnapshot } from './timeline.ts';

export const NO_SIDE_CHANGES: SideChanges = { guardrails: [], expiries: [], members: [] };

/** What changed from one snapshot of a cluster to the next. */
export interface SnapshotStep extends SideChanges {
  before: TimelineSnapshot;
  after: TimelineSnapshot;
  grants: GrantChange[];
}

export async function recordedChanges(
  objects: ObjectReader,
  { changes, sideChanges }: Pick<Taken, 'changes' | 'sideChanges'>,
): Promise<SideChanges & { grants: GrantChange[] }> {
  return {
    grants: await getChanges(objects, changes),
    ...(sideChanges ? await objects.get(sideChanges) : NO_SIDE_CHANGES),
  };
}

/** Compares any two snapshots of a cluster, and gives the grants of both. */
export async function compareSnapshots(
  objects: ObjectReader,
  from: Ref<'snapshot'>,
  { manifest, takenAt, carried }: SnapshotRecord,
  listKept = false,
): Promise<{ changes: Diff & SideChanges; ends: Access[] }> {
  const after = await loadAccess(objects, manifest);
  const before = from === manifest ? after : await loadAccess(objects, from);
  const [earlier, parts] = await Promise.all([objects.get(from), objects.get(manifest)]);
  const guardrailsDiffer = DIFFED_PARTS.some((part) => earlier[part] !== parts[part]);
  const snapshot = guardrailsDiffer && (await loadParts(objects, parts, [...DIFFED_PARTS, 'rbac', 'serviceAccounts']));
  const arrival = snapshot && { snapshot, parts, takenAt, carried: Object.keys(carried) as Part[] };
  const changes = {
    ...diffAccess(before, after, listKept),
    guardrails: arrival ? diffGuardrails(await stepFrom(objects, earlier, arrival)) : [],
    expiries: before === after ? [] : diffExpiries(before, after),
    members: await membersBetween(objects, earlier, parts, after),
  };
  return { changes, ends: [before, after] };
}

/** The one history of a cluster's grants. What runs recorded passes over late snapshots, so those are compared here. */
export function snapshotSteps({ view, snapshots }: Timeline, { id }: ClusterRecord): AsyncIterable<SnapshotStep> {
  const { ledger, index } = view;
  const all = snapshots.get(id) ?? [];
  async function step(after: TimelineSnapshot, at: number): Promise<SnapshotStep> {
    const before = all[at] as TimelineSnapshot;
    if (before.manifest === after.manifest) return { before, after, grants: [], ...NO_SIDE_CHANGES };
    if (after.recorded && !before.late) return { before, after, ...(await recordedChanges(ledger, after.recorded)) };
    const { changes } = await compareSnapshots(ledger, before.manifest, await loadRecord(index, id, after));
    return { before, after, ...changes };
  }
  return pMapIterable(all.slice(1), step, { concurrency: 8 });
}
