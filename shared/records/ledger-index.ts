import { leavingDates, policyAsOf } from '../governance/policy.ts';
import type { Entry, Ref } from '../ledger/format.ts';
import { type Ledger, lastPassing } from '../ledger/ledger.ts';
import { addTo, memo, remembered } from '../rbac/collections.ts';
import {
  type ClusterRecord,
  type Fleet,
  fleetAfter,
  type HashedPolicy,
  hashPolicy,
  lateSnapshots,
  type SnapshotRecord,
} from './fleet.ts';

/** The ledger up to a head, for looking into the past. It reads each entry and each fleet once. */
export interface LedgerIndex {
  ledger: Ledger;
  head: Entry;
  /** By cluster id, in the order of their recording. */
  late: Map<string, SnapshotRecord[]>;
  entry(seq: number): Promise<Entry>;
  /** The last entry that was recorded by an instant, or 0. */
  seqAt(instant: string): Promise<number>;
  fleetAfter(seq: number): Promise<Fleet & { byId: Map<string, ClusterRecord> }>;
  /** A stored policy, as it applies at an instant. */
  policy(hash: Ref<'policy'>, instant: string): Promise<HashedPolicy>;
}

export async function openLedgerIndex(ledger: Ledger, head: Entry): Promise<LedgerIndex> {
  const entry = remembered(async (seq: number) => (seq === head.seq ? head : ledger.entry(seq)));
  const fleets = new Map<string | null, ReturnType<LedgerIndex['fleetAfter']>>();
  const indexedFleet = remembered(async (seq: number) => {
    const last = seq > 0 ? await entry(seq) : null;
    return memo(fleets, last?.state ?? null, async () => {
      const fleet = await fleetAfter(ledger, last);
      return { ...fleet, byId: new Map(fleet.clusters.map((cluster) => [cluster.id, cluster])) };
    });
  });
  const policies = remembered(async (hash: Ref<'policy'>) => {
    const stored = await ledger.get(hash);
    const asOf = remembered((since: string) => hashPolicy(policyAsOf(stored, since), hash));
    return { dates: leavingDates(stored), asOf };
  });
  const late: LedgerIndex['late'] = new Map();
  for (const { cluster, snapshot } of await lateSnapshots(ledger, await indexedFleet(head.seq)))
    addTo(late, cluster, snapshot);
  return {
    ledger,
    head,
    late,
    entry,
    seqAt: async (instant) =>
      head.recordedAt <= instant
        ? head.seq
        : lastPassing(0, head.seq - 1, async (seq) => (await entry(seq)).recordedAt <= instant),
    fleetAfter: indexedFleet,
    async policy(hash, instant) {
      const { dates, asOf } = await policies(hash);
      return asOf(dates.findLast((date) => date <= instant) ?? '');
    },
  };
}

/** The entries recorded from an instant on, up to the head or an earlier entry. They are streamed, and not kept. */
export async function* entriesSince(
  ledger: Ledger,
  head: Entry | null,
  instant: string,
  last = head?.seq ?? 0,
): AsyncGenerator<Entry> {
  if (!head) return;
  const isEarlier = async (seq: number): Promise<boolean> => (await ledger.entry(seq)).recordedAt < instant;
  yield* ledger.entries((await lastPassing(0, head.seq, isEarlier)) + 1, last);
}
