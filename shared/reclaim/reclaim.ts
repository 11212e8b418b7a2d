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
import { type ConnectOptions, UnreadableError } from '../sources/source.ts';
import { RECLAIMER_ACCOUNT, RECLAIMER_GROUP, RECLAIMER_ROLE } from './manifest.ts';

export interface ReclaimOptions extends ConnectOptions {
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
  options: ReclaimOptions,
): Promise<ClusterReclaim> {
  const { apply, by, now } = options;
  const [own, time] = [await ownAccess(ledger, cluster), now()];
  const bindings: Reclaimed[] = [];
  const due: { live: LiveBinding; item: Reclaimed }[] = [];
  for (const live of await listBindings(connection)) {
    const expired = asExpired(live.binding, own, time);
    if (!expired) continue;
    const { spared, ...facts } = expired;
    const item: Reclaimed = { ...facts, outcome: spared ? 'spared' : 'expired', reason: spared };
    bindings.push(item);
    if (!spared) due.push({ live, item });
  }
  const result: ClusterReclaim = { cluster, status: 'read', reason: null, entry: null, bindings };
  if (!apply || due.length === 0) return result;

  const stored = due.map(({ item }) => item.binding);
  const { seq } = await ledger.append<ReclaimEvent>(now(), async () => ({
    event: { kind: 'reclaim', cluster, server: connection.server, by, bindings: stored },
  }));
  const outcomes: ReclaimedEvent['outcomes'] = [];
  for (const { live, item } of due) {
    const deletion = await deleteBinding(connection, live);
    Object.assign(item, deletion);
    outcomes.push(deletion.outcome);
  }
  await ledger.append<ReclaimedEvent>(now(), async () => ({
    event: { kind: 'reclaimed', cluster, by, of: seq, outcomes },
  }));
  return { ...result, entry: seq };
}

/** Reads one live cluster's bindings, and with `apply` stores, then deletes, the expired. A cluster's failure is a result. */
export async function reclaim(ledger: Ledger, target: Target, options: ReclaimOptions): Promise<ClusterReclaim> {
  const notRead = (status: ClusterReclaim['status'], reason: string): ClusterReclaim => ({
    cluster: target.name,
    status,
    reason,
    entry: null,
    bindings: [],
  });
  if ('unreachable' in target) return notRead('unreadable', target.unreachable);
  if (target.source.kind === 'files' || target.source.kind === 'inbox') {
    return notRead('no-server', 'It is read from files, so there is no server to ask.');
  }
  let connection: Connection | undefined;
  try {
    connection = await connect(target.source, options);
    return await reclaimAt(ledger, target.name, connection, options);
  } catch (error) {
    if (hasStatus(error, 403)) return notRead('unreadable', MAY_NOT_LIST);
    if (error instanceof UnreadableError || error instanceof InputError) return notRead('unreadable', error.message);
    throw error;
  } finally {
    connection?.close();
  }
}
