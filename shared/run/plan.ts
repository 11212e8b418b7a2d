import type { Policy } from '../governance/policy.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RunHeader } from '../records/events.ts';
import { activeCluster, type ClusterRecord, fleetAfter, newCluster } from '../records/fleet.ts';
import type { Source } from '../sources/source.ts';

/** A cluster to read, or one that is expected and already known to be out of reach. */
export type Target = { name: string; discovered?: true } & ({ source: Source } | { unreachable: string });

/** What every step of a run shares. Like all that steps hand each other, it is plain JSON. */
export interface Run {
  header: RunHeader;
  policy: Policy;
  /** The limit on reading one cluster. */
  timeoutMs: number;
  /** The user confirms that input which lacks an RBAC kind is whole. */
  allowMissingKinds?: boolean;
}

export interface Task {
  target: Target;
  /** The cluster as the ledger had it when the run was planned. */
  before: ClusterRecord;
  /** A cluster that was renamed from the target's name, which its context may still have. */
  renamed?: ClusterRecord;
}

/** The cluster that a reading is of, by its UID. One that failed has none, and is taken to be of the renamed cluster. */
export function clusterRead({ before, renamed }: Task, reading?: { uid: string | null }): ClusterRecord {
  return renamed && (!reading || reading.uid === renamed.uid) ? renamed : before;
}

export interface Plan {
  run: Run;
  tasks: Task[];
}

export async function planRun(ledger: Ledger, run: Run, targets: Target[]): Promise<Plan> {
  const fleet = await fleetAfter(ledger, await ledger.head());
  const named = new Set(targets.map(({ name }) => name));
  const others = fleet.clusters.filter(({ name, uid, retired }) => uid && !retired && !named.has(name));
  const tasks = targets.map((target): Task => {
    const known = activeCluster(fleet, target.name);
    if (known) return { target, before: known };
    const renamed = others.find(({ formerNames }) => formerNames.includes(target.name));
    if (renamed) others.splice(others.indexOf(renamed), 1);
    return { target, before: newCluster(fleet, target.name), renamed };
  });
  return { run, tasks };
}
