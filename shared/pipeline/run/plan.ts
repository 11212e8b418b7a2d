import type { Policy } from '../../governance/policy.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Source } from '../../sources/source.ts';
import { activeCluster, type ClusterState, fleetAfter, newCluster } from '../state/fleet.ts';
import type { RunHeader } from '../state/run-record.ts';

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
  before: ClusterState;
}

export interface Plan {
  run: Run;
  tasks: Task[];
}

export async function planRun(ledger: Ledger, run: Run, targets: Target[]): Promise<Plan> {
  const fleet = await fleetAfter(ledger, await ledger.head());
  const tasks = targets.map((target) => ({
    target,
    before: activeCluster(fleet, target.name) ?? newCluster(fleet, target.name),
  }));
  return { run, tasks };
}
