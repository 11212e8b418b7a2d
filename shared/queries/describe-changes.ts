import { describeRules } from '../rbac/describe.ts';
import type { GrantChange } from '../rbac/diff.ts';
import type { Transient } from '../timeline/cluster-changes.ts';

/** Joins the parts that apply. The others are false, null or empty. */
export function joinPresent(parts: (string | false | null | undefined)[], separator = '; '): string {
  return parts.filter(Boolean).join(separator);
}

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
