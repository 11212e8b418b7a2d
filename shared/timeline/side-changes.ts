import pMap from 'p-map';
import { DIFFED_PARTS, diffGuardrails, type GuardrailChange, guardrailKey } from '../guardrails/diff.ts';
import { diffExpiries } from '../guardrails/expiry-diff.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Objects } from '../ledger/objects.ts';
import type { SideChanges } from '../queries/describe-changes.ts';
import { type Access, grantKey } from '../rbac/grants.ts';
import { diffMembers, type MemberChange } from '../rbac/members-diff.ts';
import type { Part } from '../rbac/snapshot.ts';
import { loadParts, type Manifest, type SnapshotRecord } from '../records/fleet.ts';
import type { Taken } from '../records/run-record.ts';
import { stepFrom } from '../run/guardrail-step.ts';

export const NO_SIDE_CHANGES: SideChanges = { guardrails: [], expiries: [], members: [] };

export async function storedSideChanges(
  ledger: Ledger,
  { sideChanges }: Pick<Taken, 'sideChanges'>,
): Promise<SideChanges> {
  return sideChanges ? ledger.get(sideChanges) : NO_SIDE_CHANGES;
}

export async function membersBetween(
  objects: Pick<Objects, 'get'>,
  earlier: Manifest,
  later: Manifest,
  access: Access,
): Promise<MemberChange[]> {
  if (earlier.groups === later.groups) return [];
  const [before, after] = await Promise.all([earlier, later].map((parts) => loadParts(objects, parts, ['groups'])));
  return diffMembers(before?.groups, after?.groups, access);
}

async function guardrailsBetween(
  ledger: Ledger,
  earlier: Manifest,
  parts: Manifest,
  closing: SnapshotRecord,
): Promise<GuardrailChange[]> {
  if (DIFFED_PARTS.every((part) => earlier[part] === parts[part])) return [];
  const snapshot = await loadParts(ledger, parts, [...DIFFED_PARTS, 'rbac', 'serviceAccounts']);
  const carried = Object.keys(closing.carried) as Part[];
  return diffGuardrails(await stepFrom(ledger, earlier, { snapshot, parts, carried, takenAt: closing.takenAt }));
}

function isLoosening({ weakened, kind, change }: GuardrailChange): boolean {
  return weakened || (kind === 'PolicyException' && change !== 'removed');
}

/** Compares the two ends, and adds each loosening in between that they do not show, such as one that was undone. */
export async function sideChangesBetween(
  ledger: Ledger,
  [opening, closing]: [Pick<Taken, 'manifest'>, SnapshotRecord],
  sightings: Pick<Taken, 'takenAt' | 'sideChanges'>[],
  [before, after]: [Access, Access],
): Promise<SideChanges> {
  const [earlier, parts] = await Promise.all([
    ledger.get<Manifest>(opening.manifest),
    ledger.get<Manifest>(closing.manifest),
  ]);
  const guardrails: SideChanges['guardrails'] = await guardrailsBetween(ledger, earlier, parts, closing);
  const members: SideChanges['members'] = await membersBetween(ledger, earlier, parts, after);
  const expiries: SideChanges['expiries'] = before === after ? [] : diffExpiries(before, after);
  const shownGuardrails = new Set(guardrails.filter(isLoosening).map(guardrailKey));
  const shownExpiries = new Set(expiries.map(grantKey));
  const steps = await pMap(
    sightings,
    async (each) => ({ seenAt: each.takenAt, ...(await storedSideChanges(ledger, each)) }),
    { concurrency: 8 },
  );
  for (const { seenAt, ...step } of steps) {
    for (const each of step.guardrails) {
      if (isLoosening(each) && !shownGuardrails.has(guardrailKey(each))) guardrails.push({ ...each, seenAt });
    }
    for (const each of step.members) {
      const shown = members.some(({ subject, group }) => subject === each.subject && group === each.group);
      if (each.change === 'joined' && !shown) members.push({ ...each, seenAt });
    }
    for (const each of step.expiries) {
      const longer = each.change === 'extended' || each.change === 'dropped';
      if (longer && !shownExpiries.has(grantKey(each))) expiries.push({ ...each, seenAt });
    }
  }
  return { guardrails, expiries, members };
}
