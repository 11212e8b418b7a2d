import { compareGrants } from '../rbac/diff.ts';
import { type Access, findGrant, type Grant, type GrantId, grantKey, type Via } from '../rbac/grants.ts';
import { asTemporary } from './temporary.ts';

/** A grant that both snapshots have, and that now ends at another time. It is still counted as kept or changed. */
export interface ExpiryChange extends GrantId {
  /** `dropped`: it had an expiry, and now has none that can be read. */
  change: 'extended' | 'shortened' | 'set' | 'dropped';
  via: Via[];
  before: string | null;
  after: string | null;
}

/** When a grant ends: at the latest expiry of its bindings, or never (null) if one of them has none. */
function grantExpiry({ bindings }: Grant): string | null {
  if (bindings.some(({ labels, annotations }) => !labels && !annotations)) return null;

  const ends = bindings.map((binding) => asTemporary(binding)?.expires ?? null);
  return ends.includes(null) ? null : (ends.sort().at(-1) ?? null);
}

function expiriesByGrant({ grants }: Access): Map<string, string> {
  const ends = new Map<string, string>();
  for (const grant of grants) {
    const end = grantExpiry(grant);
    if (end) ends.set(grantKey(grant), end);
  }
  return ends;
}

export function diffExpiries(earlier: Access, later: Access): ExpiryChange[] {
  const [oldEnds, newEnds] = [expiriesByGrant(earlier), expiriesByGrant(later)];
  if (oldEnds.size + newEnds.size === 0) return [];
  const changes = later.grants.flatMap((grant): ExpiryChange | [] => {
    const { subject, role, namespace, via } = grant;
    const [before = null, after = null] = [oldEnds, newEnds].map((ends) => ends.get(grantKey(grant)));
    if (before === after || !findGrant(earlier, grant)) return [];
    const change = before === null ? 'set' : after === null ? 'dropped' : after > before ? 'extended' : 'shortened';
    return { change, subject, role, namespace, via, before, after };
  });
  return changes.sort(compareGrants);
}
