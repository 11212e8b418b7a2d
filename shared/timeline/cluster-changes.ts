import type { Counts, GrantChange } from '../rbac/diff.ts';
import type { SideChanges } from '../records/stored-changes.ts';

/** What happened to one cluster, in a run or between two points. */
export interface ClusterChanges extends SideChanges {
  cluster: string;
  status: 'compared' | 'baseline' | 'unreadable' | 'not-in-run';
  /** Why it was unreadable or not in the run. */
  reason?: string;
  /** When the two snapshots were taken. */
  from: string | null;
  to: string | null;
  counts: Counts;
  grants: GrantChange[];
  /** It had no snapshot at the first point, so it is compared from its first. */
  firstRead?: true;
  /** It was retired after `to`, so what it kept until then is held no longer. */
  retired?: true;
  /** Access that was seen in between, and at neither end. None of it is in the counts. */
  transient?: Transient[];
}

/** A whole grant, or with `gained`, what a grant that is at either end allowed for a time. */
export interface Transient extends Omit<GrantChange, 'change'> {
  /** The first snapshot that had it, and the first after that to lack it. */
  firstSeen: string;
  goneBy: string | null;
}
