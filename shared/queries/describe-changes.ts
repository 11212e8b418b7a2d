import { describeRules, joinPresent } from '../rbac/describe.ts';
import type { GrantChange } from '../rbac/diff.ts';
import type { Transient } from '../timeline/cluster-changes.ts';

/** What a reader needs to know of a change beyond its subject, role and scope. */
export function describeChange({ gained = [], lost = [], redundant }: Partial<GrantChange>): string {
  const sentences = [
    gained.length > 0 && `gained ${describeRules(gained)}`,
    lost.length > 0 && `lost ${describeRules(lost)}`,
    redundant && 'gives no access that it lacked',
  ];
  return joinPresent(sentences, '. ');
}

/** `when` formats an instant. */
export function describeTransient(
  grant: Pick<Transient, 'gained' | 'firstSeen' | 'goneBy'>,
  when: (instant: string) => string,
): string {
  const seen = `first seen ${when(grant.firstSeen)}${grant.goneBy ? `, gone by ${when(grant.goneBy)}` : ''}`;
  return joinPresent([describeChange(grant), seen]);
}
