import type { GuardrailChange } from '../guardrails/diff.ts';
import type { ExpiryChange } from '../guardrails/expiry-diff.ts';
import { describeRules } from '../rbac/describe.ts';
import type { Counts, GrantChange } from '../rbac/diff.ts';
import type { MemberChange } from '../rbac/members-diff.ts';

/** Set on a change that comparing the two ends does not show: when the snapshot that showed it was taken. */
export interface InBetween {
  seenAt?: string;
}

/** What changed beside the grants. None of it is in their counts. */
export interface SideChanges {
  guardrails: (GuardrailChange & InBetween)[];
  expiries: (ExpiryChange & InBetween)[];
  members: (MemberChange & InBetween)[];
}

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

/** What a reader needs to know of a change beyond its subject, role and scope. */
export function describeChange({ gained = [], lost = [], redundant }: Partial<GrantChange>): string {
  return [
    gained.length > 0 && `gained ${describeRules(gained)}`,
    lost.length > 0 && `lost ${describeRules(lost)}`,
    redundant && 'gives no access that it lacked',
  ]
    .filter(Boolean)
    .join('. ');
}

/** `when` words an instant. */
export function describeTransient(
  grant: Pick<Transient, 'gained' | 'firstSeen' | 'goneBy'>,
  when: (instant: string) => string,
): string {
  const seen = `first seen ${when(grant.firstSeen)}${grant.goneBy ? `, gone by ${when(grant.goneBy)}` : ''}`;
  return [describeChange(grant), seen].filter(Boolean).join('; ');
}
