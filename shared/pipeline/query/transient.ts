import pMap from 'p-map';
import type { Ledger } from '../../ledger/ledger.ts';
import { memo } from '../../rbac/collections.ts';
import { compareGrants, diffAccess, type GrantChange } from '../../rbac/diff.ts';
import { type Access, grantKey } from '../../rbac/grants.ts';
import { covers, keyOf, merge, subtract } from '../../rbac/rules.ts';
import type { Rule } from '../../rbac/snapshot.ts';
import type { Transient } from '../../report/records/changes.ts';
import type { Taken } from '../state/run-record.ts';
import { getChanges } from '../state/stored-changes.ts';

/** A snapshot, with its changes from the one before if they are on record. A late one has no `previousAt`. */
export type Sighting = Pick<Taken, 'takenAt' | 'manifest'> &
  Partial<Pick<Taken, 'changes' | 'sideChanges' | 'previousAt'>>;

type Load = (manifest: string) => Promise<Access>;

/** Each snapshot against the one before it in time. What is on record skips over those that came late. */
function stepsOf(ledger: Ledger, load: Load, first: Sighting, sightings: Sighting[]): Promise<GrantChange[][]> {
  return pMap(
    sightings,
    async ({ manifest, previousAt, changes }, index) => {
      const previous = sightings[index - 1] ?? first;
      if (manifest === previous.manifest) return [];
      const onRecord = previousAt === previous.takenAt && (index === 0 || previous.previousAt !== undefined);
      if (onRecord) return getChanges(ledger, changes);
      return diffAccess(await load(previous.manifest), await load(manifest)).grants;
    },
    { concurrency: 8 },
  );
}

function rulesByGrant({ grants }: Access): Map<string, Rule[]> {
  return new Map(grants.map((grant) => [grantKey(grant), grant.rules]));
}

/** Access that some snapshot after `first` shows and neither end does: a whole grant, or what a grant gained for a time. */
export async function transientGrants(
  ledger: Ledger,
  load: Load,
  [first, ...sightings]: [Sighting, ...Sighting[]],
  ends: Access[],
): Promise<Transient[]> {
  const steps = await stepsOf(ledger, load, first, sightings);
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
        held ??= rulesByGrant(await load(manifest));
        const rules = held.get(key) ?? [];
        const excess = memo(excesses, keyOf(rules) + keyOf(lasting), () => subtract(rules, lasting));
        if (excess.length > 0) seen.set(key, { ...begun, gained: merge([...(known?.gained ?? []), ...excess]) });
        else if (known) known.goneBy ??= takenAt;
      }
    }
  }
  return [...seen.values()].sort(compareGrants);
}
