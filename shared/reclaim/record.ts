import { InputError } from '../input/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { formatCount, formatList } from '../rbac/describe.ts';
import { type Binding, bindingName } from '../rbac/snapshot.ts';
import type { Deletion } from '../sources/api/bindings.ts';

/** Written before anything is deleted, so that a crash loses no binding. */
export interface ReclaimEvent {
  kind: 'reclaim';
  cluster: string;
  server: string;
  by: string;
  bindings: Binding[];
}

/** What became of each binding of the entry `of`, in the same order. */
export interface ReclaimedEvent {
  kind: 'reclaimed';
  cluster: string;
  by: string;
  of: number;
  outcomes: Deletion['outcome'][];
}

export function describeReclaim(event: ReclaimEvent | ReclaimedEvent): string {
  if (event.kind === 'reclaim') {
    return `Stored ${formatCount(event.bindings.length, 'expired binding')} of ${event.cluster}: ${formatList(event.bindings.map(bindingName), 3)}`;
  }
  const deleted = event.outcomes.filter((outcome) => outcome === 'deleted').length;
  return `Deleted ${deleted} of the ${formatCount(event.outcomes.length, 'binding')} of ${event.cluster} in entry ${event.of}`;
}

/** The bindings that an entry stored, but for those that were renewed meanwhile: restoring one would undo its renewal. */
export async function restorable(ledger: Ledger, seq: number): Promise<ReclaimEvent> {
  const last = (await ledger.head())?.seq ?? 0;
  const event = seq >= 1 && seq <= last ? (await ledger.entry(seq)).event : undefined;
  if (event?.kind === 'reclaimed') return restorable(ledger, (event as ReclaimedEvent).of);
  if (event?.kind !== 'reclaim') {
    throw new InputError(
      `Entry ${seq} of ${ledger.store.location} holds no reclaimed binding. \`rbac-ledger history\` lists the entries.`,
    );
  }
  const stored = event as ReclaimEvent;
  for await (const entry of ledger.entries(seq + 1, last)) {
    const later = entry.event as ReclaimedEvent;
    if (later.kind !== 'reclaimed' || later.of !== seq) continue;
    return { ...stored, bindings: stored.bindings.filter((_, index) => later.outcomes[index] !== 'changed') };
  }
  return stored;
}
