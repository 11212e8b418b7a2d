import type { GuardrailChange } from '../guardrails/diff.ts';
import type { ExpiryChange } from '../guardrails/expiry-diff.ts';
import type { Ref } from '../ledger/format.ts';
import type { ObjectReader, Objects } from '../ledger/objects.ts';
import { memo } from '../rbac/collections.ts';
import type { GrantChange } from '../rbac/diff.ts';
import type { MemberChange } from '../rbac/members-diff.ts';
import type { Rule } from '../rbac/snapshot.ts';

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

/** One edit to a role may change 20,000 grants, so all but the first point to it for what was gained and lost. */
export type StoredChange = GrantChange & { sameAs?: number };

export async function putChanges(objects: Objects, changes: GrantChange[]): Promise<Ref<'changes'> | null> {
  const firsts = new Map<Rule[], number>();
  const stored = changes.map((change, index): StoredChange => {
    const first = change.gained ? memo(firsts, change.gained, () => index) : index;
    return first === index ? change : { ...change, gained: undefined, lost: undefined, sameAs: first };
  });
  return changes.length > 0 ? objects.put('changes', stored) : null;
}

export async function getChanges(objects: ObjectReader, hash: Ref<'changes'> | null): Promise<GrantChange[]> {
  const stored = hash ? await objects.get(hash) : [];
  return stored.map(({ sameAs, ...change }) =>
    sameAs === undefined ? change : { ...change, gained: stored[sameAs]?.gained, lost: stored[sameAs]?.lost },
  );
}
