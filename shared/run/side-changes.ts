import { DIFFED_PARTS, diffGuardrails, type GuardrailChange } from '../guardrails/diff.ts';
import { type GuardrailStep, updateGuardrailMemory } from '../guardrails/memory.ts';
import type { GuardrailSnapshot } from '../guardrails/protections.ts';
import type { Ref } from '../ledger/format.ts';
import type { ObjectReader, Objects } from '../ledger/objects.ts';
import type { Access } from '../rbac/grants.ts';
import { diffMembers, type MemberChange } from '../rbac/members-diff.ts';
import type { Part } from '../rbac/snapshot.ts';
import { loadGuardrailMemory, loadParts, type Manifest, type SnapshotRecord } from '../records/fleet.ts';

export interface Arrival {
  snapshot: GuardrailSnapshot;
  parts: Manifest;
  carried: readonly Part[];
  takenAt: string;
}

/** Loads only the earlier guardrails that differ. The rest are shared, which tells the diff to pass over them. */
export async function stepFrom(objects: ObjectReader, earlier: Manifest, arrival: Arrival): Promise<GuardrailStep> {
  const { snapshot: after, parts, carried, takenAt } = arrival;
  const same = DIFFED_PARTS.filter((part) => earlier[part] === parts[part]);
  const differing = DIFFED_PARTS.filter((part) => !same.includes(part));
  const shared = Object.fromEntries(same.map((part) => [part, after[part]]));
  return { before: { ...shared, ...(await loadParts(objects, earlier, differing)) }, after, carried, takenAt };
}

/** Stores what a new snapshot adds to the memory of a cluster's guardrails, and says what changed. */
export async function followGuardrails(
  objects: Objects,
  last: SnapshotRecord | null,
  lastParts: Manifest,
  arrival: Arrival,
): Promise<{ memory: Ref<'memory'> | null; guardrails: GuardrailChange[] }> {
  const step = await stepFrom(objects, lastParts, arrival);
  const memory = updateGuardrailMemory(await loadGuardrailMemory(objects, last), step);
  const isEmpty = Object.values(memory).every((each) => Object.keys(each).length === 0);
  return {
    memory: isEmpty ? null : await objects.put('memory', memory, [last?.memory]),
    guardrails: diffGuardrails(step),
  };
}

export async function membersBetween(
  objects: ObjectReader,
  earlier: Manifest,
  later: Manifest,
  access: Access,
): Promise<MemberChange[]> {
  if (earlier.groups === later.groups) return [];
  const [before, after] = await Promise.all([earlier, later].map((parts) => loadParts(objects, parts, ['groups'])));
  return diffMembers(before?.groups, after?.groups, access);
}
