import pMap from 'p-map';
import type { Ledger } from '../ledger/ledger.ts';
import type { Transient } from '../queries/describe-changes.ts';
import { memo } from '../rbac/collections.ts';
import { compareGrants } from '../rbac/diff.ts';
import { type Access, grantKey } from '../rbac/grants.ts';
import { covers, merge, rulesKey, subtract } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { changesBetween, loadAccess, type Sighting } from './step.ts';

function rulesByGrant({ grants }: Access): Map<string, Rule[]> {
  return new Map(grants.map((grant) => [grantKey(grant), grant.rules]));
}

/** Access that some snapshot after `first` shows and neither end does: a whole grant, or what a grant gained for a time. */
export async function transientGrants(
  ledger: Ledger,
  [first, ...sightings]: [Sighting, ...Sighting[]],
  ends: Access[],
): Promise<Transient[]> {
  const steps = await pMap(sightings, (each, index) => changesBetween(ledger, sightings[index - 1] ?? first, each), {
    concurrency: 8,
  });
  const lastStepOf = new Map(steps.flatMap((step, index) => step.map((change) => [grantKey(change), index] as const)));
  const atEnds = lastStepOf.size > 0 ? ends.map(rulesByGrant) : [];
  const seen = new Map<string, Transient>();
  // One role may have 20,000 holders, so each pair of lists is compared once.
  const excesses = new Map<string, Rule[]>();
  for (const [index, { takenAt, manifest }] of sightings.entries()) {
    let held: Map<string, Rule[]> | undefined;
    for (const { change, gained, subject, role, namespace, via, managers } of steps[index] ?? []) {
      const key = grantKey({ subject, role, namespace });
      const known = seen.get(key);
      const lasting = atEnds.flatMap((end) => end.get(key) ?? []);
      const begun = { subject, role, namespace, via, managers, firstSeen: takenAt, ...known, goneBy: null };
      const isAtAnEnd = atEnds.some((end) => end.has(key));
      // After its last change a grant is as it is at the end.
      if (change === 'removed' || (isAtAnEnd && lastStepOf.get(key) === index)) {
        if (known) known.goneBy ??= takenAt;
      } else if (!isAtAnEnd) seen.set(key, begun);
      else if (known?.goneBy === null || !gained || !covers(lasting, gained)) {
        held ??= rulesByGrant(await loadAccess(ledger, manifest));
        const rules = held.get(key) ?? [];
        const excess = memo(excesses, rulesKey(rules) + rulesKey(lasting), () => subtract(rules, lasting));
        if (excess.length > 0) seen.set(key, { ...begun, gained: merge([...(known?.gained ?? []), ...excess]) });
        else if (known) known.goneBy ??= takenAt;
      }
    }
  }
  return [...seen.values()].sort(compareGrants);
}
