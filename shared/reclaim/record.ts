import { InputError } from '../input/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { ReclaimEvent } from '../records/events.ts';

/** The bindings that an entry stored, but for those that were renewed meanwhile: restoring one would undo its renewal. */
export async function restorable(ledger: Ledger, seq: number): Promise<ReclaimEvent> {
  const last = (await ledger.head())?.seq ?? 0;
  const event = seq >= 1 && seq <= last ? (await ledger.entry(seq)).event : undefined;
  if (event?.kind === 'reclaimed') return restorable(ledger, event.of);
  if (event?.kind !== 'reclaim') {
    throw new InputError(
      `Entry ${seq} of ${ledger.store.location} holds no reclaimed binding. \`rbac-ledger history\` lists the entries.`,
    );
  }
  for await (const { event: later } of ledger.entries(seq + 1, last)) {
    if (later.kind !== 'reclaimed' || later.of !== seq) continue;
    return { ...event, bindings: event.bindings.filter((_, index) => later.outcomes[index] !== 'changed') };
  }
  return event;
}
