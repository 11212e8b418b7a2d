import type { Objects } from '../ledger/objects.ts';
import { memo } from '../rbac/collections.ts';
import type { GrantChange } from '../rbac/diff.ts';
import type { Rule } from '../rbac/snapshot.ts';

/** One edit to a role may change 20,000 grants, so all but the first point to it for what was gained and lost. */
type Stored = GrantChange & { sameAs?: number };

export async function putChanges(objects: Objects, changes: GrantChange[]): Promise<string | null> {
  const firsts = new Map<Rule[], number>();
  const stored = changes.map((change, index): Stored => {
    const first = change.gained ? memo(firsts, change.gained, () => index) : index;
    return first === index ? change : { ...change, gained: undefined, lost: undefined, sameAs: first };
  });
  return changes.length > 0 ? objects.put('changes', stored) : null;
}

export async function getChanges(
  objects: Pick<Objects, 'get'>,
  hash: string | null | undefined,
): Promise<GrantChange[]> {
  const stored = hash ? await objects.get<Stored[]>(hash) : [];
  return stored.map(({ sameAs, ...change }) =>
    sameAs === undefined ? change : { ...change, gained: stored[sameAs]?.gained, lost: stored[sameAs]?.lost },
  );
}
