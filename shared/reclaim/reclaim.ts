import { asExpired, type ExpiredBinding, type OwnAccess } from '../guardrails/reclaim.ts';
import { InputError } from '../input/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { accountSubject, userSubject } from '../rbac/subject.ts';
import type { ReclaimEvent, ReclaimedEvent } from '../records/events.ts';
import { activeCluster, fleetAfter } from '../records/fleet.ts';
import type { Target } from '../run/plan.ts';
import { hasStatus } from '../sources/api/api.ts';
import { type Deletion, deleteBinding, type LiveBinding, listBindings } from '../sources/api/bindings.ts';
import type { Connection } from '../sources/api/connection.ts';
import { connect } from '../sources/read-cluster.ts';
import { COLLECTOR_ACCOUNT, COLLECTOR_GROUP, COLLECTOR_ROLE } from '../sources/setup.ts';
import { type ConnectOptions, isServerSource, UnreadableError } from '../sources/source.ts';
import { RECLAIMER_ACCOUNT, RECLAIMER_GROUP, RECLAIMER_ROLE } from './manifest.ts';

interface ReclaimOptions extends ConnectOptions {
  /** Without it, nothing is written to the cluster or to the ledger. */
  apply: boolean;
  /** Who or what started it. */
  by: string;
  now(): Date;
}

export interface Reclaimed extends Omit<ExpiredBinding, 'spared'> {
  /** `expired`: it would be deleted by `apply`. `changed`: it was renewed or edited meanwhile, and survives. */
  outcome: 'expired' | 'spared' | Deletion['outcome'];
  reason: string | null;
}

export interface ClusterReclaim {
  cluster: string;
  /** `no-server`: it is read from files. */
  status: 'read' | 'unreadable' | 'no-server';
  reason: string | null;
  /** The ledger entry that holds the bindings, if any was to be deleted. */
  entry: number | null;
  bindings: Reclaimed[];
}

const MAY_NOT_LIST =
  'This identity may not list bindings (403). "rbac-ledger reclaim --manifest" prints the rights that it needs.';

async function ownAccess(ledger: Ledger, cluster: string): Promise<OwnAccess> {
  const origin = activeCluster(await fleetAfter(ledger, await ledger.head()), cluster)?.snapshot?.origin;
  const accounts = [COLLECTOR_ACCOUNT, RECLAIMER_ACCOUNT].map(({ namespace, name }) => accountSubject(namespace, name));
  return {
    subjects: [...accounts, `group:${COLLECTOR_GROUP}`, `group:${RECLAIMER_GROUP}`],
    roles: [`ClusterRole/${COLLECTOR_ROLE}`, `Role/${COLLECTOR_ROLE}`, `ClusterRole/${RECLAIMER_ROLE}`],
    collector: origin?.kind === 'api' && origin.user ? userSubject(origin.user) : null,
  };
}

async function reclaimAt(
  ledger: Ledger,
  cluster: string,
  connection: Connection,
  { apply, by, now }: ReclaimOptions,
): Promise<ClusterReclaim> {
  const [own, time] = [await ownAccess(ledger, cluster), now()];
  const found = new Map<LiveBinding, Reclaimed>();
  for (const live of await listBindings(connection)) {
    const expired = asExpired(live.binding, own, time);
    if (!expired) continue;
    const { spared, ...facts } = expired;
    found.set(live, { ...facts, outcome: spared ? 'spared' : 'expired', reason: spared });
  }
  const result: ClusterReclaim = { cluster, status: 'read', reason: null, entry: null, bindings: [...found.values()] };
  const due = [...found].filter(([, { outcome }]) => outcome === 'expired');
  if (!apply || due.length === 0) return result;

  const bindings = due.map(([, { binding }]) => binding);
  const stored: ReclaimEvent = { kind: 'reclaim', cluster, server: connection.server, by, bindings };
  const { seq } = await ledger.append<ReclaimEvent>(now(), async () => ({ event: stored }));
  const outcomes: ReclaimedEvent['outcomes'] = [];
  for (const [live, item] of due) {
    const deletion = await deleteBinding(connection, live);
    found.set(live, { ...item, ...deletion });
    outcomes.push(deletion.outcome);
  }
  const deleted: ReclaimedEvent = { kind: 'reclaimed', cluster, by, of: seq, outcomes };
  await ledger.append(now(), async () => ({ event: deleted }));
  return { ...result, entry: seq, bindings: [...found.values()] };
}

/** Reads one live cluster's bindings, and with `apply` stores, then deletes, the expired. A cluster's failure is a result. */
export async function reclaim(ledger: Ledger, target: Target, options: ReclaimOptions): Promise<ClusterReclaim> {
  function notRead(status: ClusterReclaim['status'], reason: string): ClusterReclaim {
    return { cluster: target.name, status, reason, entry: null, bindings: [] };
  }
  if ('unreachable' in target) return notRead('unreadable', target.unreachable);
  if (!isServerSource(target.source)) {
    return notRead('no-server', 'It is read from files, so there is no server to ask.');
  }
  try {
    using connection = await connect(target.source, options);
    return await reclaimAt(ledger, target.name, connection, options);
  } catch (error) {
    if (hasStatus(error, 403)) return notRead('unreadable', MAY_NOT_LIST);
    if (error instanceof UnreadableError || error instanceof InputError) return notRead('unreadable', error.message);
    throw error;
  }
}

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
