import { describeRules } from '../rbac/describe.ts';
import type { Counts, GrantChange } from '../rbac/diff.ts';

/** What happened to one cluster's grants, in a run or between two points. */
export interface ClusterChanges {
  cluster: string;
  status: 'compared' | 'baseline' | 'unreadable' | 'not-in-run';
  /** Why it was unreadable or not in the run. */
  reason?: string;
  /** When the two snapshots were taken. */
  from: string | null;
  to: string | null;
  counts: Counts;
  grants: GrantChange[];
  /** Grants that were seen in between, and at neither end. */
  transient?: Transient[];
}

export interface Transient extends Omit<GrantChange, 'change'> {
  /** The first snapshot that had it, and the first after that to lack it. */
  firstSeen: string;
  goneBy: string | null;
}

/** What a reader needs to know of a change beyond its subject, role and scope. */
export function describeChange({ gained = [], lost = [], redundant }: GrantChange): string {
  return [
    gained.length > 0 && `gained ${describeRules(gained)}`,
    lost.length > 0 && `lost ${describeRules(lost)}`,
    redundant && 'gives no access that it lacked',
  ]
    .filter(Boolean)
    .join('. ');
}
