import type { Ledger } from '../ledger/ledger.ts';
import { diffAccess, type GrantChange } from '../rbac/diff.ts';
import { ACCESS_PARTS, type Access, buildAccess } from '../rbac/grants.ts';
import { loadSnapshot } from '../records/fleet.ts';
import type { Taken } from '../records/run-record.ts';
import { getChanges } from '../records/stored-changes.ts';

/** A snapshot, with its changes from the one before if they are on record. */
export type Sighting = Pick<Taken, 'takenAt' | 'manifest'> &
  Partial<Pick<Taken, 'status' | 'changes' | 'sideChanges' | 'previousAt'>>;

export async function loadAccess(ledger: Ledger, manifest: string): Promise<Access> {
  return buildAccess(await loadSnapshot(ledger, manifest, ACCESS_PARTS));
}

/** What changed from one snapshot to the next in time. What is on record skips over those that came late. */
export async function changesBetween(ledger: Ledger, before: Sighting, after: Sighting): Promise<GrantChange[]> {
  if (before.manifest === after.manifest) return [];
  if (before.status !== 'late' && after.previousAt === before.takenAt) return getChanges(ledger, after.changes);
  return diffAccess(await loadAccess(ledger, before.manifest), await loadAccess(ledger, after.manifest)).grants;
}
