import { type IndexedCluster, indexCluster } from '../checks/cluster.ts';
import { PERMISSION_CHECKS } from '../checks/risks.ts';
import { checkSettings, clusterEnvironment } from '../governance/policy.ts';
import { formatTime, toDay } from '../input/dates.ts';
import { objectKey, sha256 } from '../ledger/format.ts';
import { describeChange } from '../queries/describe-changes.ts';
import { memo } from '../rbac/collections.ts';
import { type Counts, noCounts } from '../rbac/diff.ts';
import { ACCESS_PARTS, buildAccess } from '../rbac/grants.ts';
import type { Part } from '../rbac/snapshot.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import { followFindings, type PastFindings } from '../timeline/finding-history.ts';
import { type LoadedState, loadStates } from '../timeline/load-states.ts';
import type { ClusterState, EvaluatedTimeline } from '../timeline/states.ts';
import { snapshotSteps } from '../timeline/steps.ts';
import { distinctName, type Timeline } from '../timeline/timeline.ts';
import { type PackFile, safeName } from './file.ts';
import { describeBindings, grantIntervals } from './grant-intervals.ts';
import type { ClusterSummary, GrantInterval, PackChange } from './page/data.ts';
import type { Packer } from './page/packed.ts';
import { risksByGrant } from './risks.ts';
import { describeReading } from './runs.ts';
import { yamlWriter } from './yaml.ts';

export interface PackTables {
  grants: Packer<GrantInterval>;
  changes: Packer<PackChange>;
  clusters: ClusterSummary[];
  /** By cluster id. */
  past: Map<string, PastFindings>;
}

/** Workloads change daily, and bear on who may do what only through the findings. */
const DECIDING_PARTS: Part[] = [
  ...ACCESS_PARTS,
  'groups',
  'server',
  ...PERMISSION_CHECKS.flatMap(({ uses = [] }) => uses),
];

async function addChanges(timeline: Timeline, cluster: ClusterRecord, table: PackTables['changes']): Promise<Counts> {
  const counts = noCounts();
  const name = distinctName(timeline, cluster);
  for await (const { before, after, grants } of snapshotSteps(timeline, cluster)) {
    for (const grant of grants) {
      const { change, subject, role, namespace, via, managers = [] } = grant;
      const made = { bindings: describeBindings(via), managers: managers.join(', '), detail: describeChange(grant) };
      const seen = { seenAt: after.takenAt, previousAt: before.takenAt };
      table.add({ cluster: name, change, subject, role, namespace, ...seen, ...made });
      counts[change]++;
    }
  }
  return counts;
}

/** A cluster that was production on any day, under any name, counts as that throughout, so that no search misses it. */
async function widestEnvironment(timeline: EvaluatedTimeline, cluster: ClusterRecord): Promise<string> {
  const states = await timeline.states(cluster);
  const wasProduction = states.some(
    (then) => then.day && clusterEnvironment(then.policy.policy.checks, then.cluster) === 'production',
  );
  return wasProduction ? 'production' : clusterEnvironment(timeline.view.policy.checks, cluster);
}

/** Returns a key that differs between two states only if a different set of exceptions may hold. */
function approvalKeys(): (state: ClusterState) => string {
  const keys = new Map<string, string>();
  return ({ policy: { hash, policy }, asOf }) =>
    memo(keys, hash + asOf, () => {
      const day = toDay(asOf, policy.timeZone);
      return sha256(hash + policy.register.map(({ approved, expires }) => approved <= day && expires >= day));
    });
}

/** Returns what goes through one cluster's states, filling the tables, and yields each version of its RBAC as YAML. */
export function clusterWriter(
  timeline: EvaluatedTimeline,
  tables: PackTables,
): (cluster: ClusterRecord) => AsyncGenerator<PackFile> {
  const { zone, findings } = timeline;
  const [approvalKey, writeYaml] = [approvalKeys(), yamlWriter()];
  return async function* (cluster) {
    const name = distinctName(timeline, cluster);
    const intervals = grantIntervals(name, tables.grants);
    const history = followFindings(timeline, cluster);
    let before: (LoadedState & { indexed: IndexedCluster; key: string }) | undefined;
    let opening: number | undefined;
    let written = 0;
    for await (const state of loadStates(timeline, cluster, DECIDING_PARTS)) {
      const { parts, snapshot, policy, from, asOf, cluster: then } = state;
      const { takenAt, judgement } = then.snapshot;
      await history.add(state);
      if (then.retired) break;
      if (parts.rbac !== before?.parts.rbac) {
        const path = `snapshots/${safeName(name)}/${String(++written).padStart(3, '0')}-${toDay(takenAt, zone)}.yaml`;
        yield { path, content: writeYaml(snapshot.rbac, takenAt, objectKey(parts.rbac ?? '')) };
      }

      // An indexed cluster keeps what its checks found, so when only an approval may have moved, no check runs again.
      const isNewAccess = ACCESS_PARTS.some((part) => parts[part] !== before?.parts[part]);
      const access = before && !isNewAccess ? before.indexed.access : buildAccess(snapshot);
      const isSame = before?.snapshot === snapshot && before.cluster.snapshot.judgement.basis === judgement.basis;
      const settings = checkSettings(policy.policy.checks, then, (instant) => instant <= asOf);
      const indexed = before && isSame ? before.indexed : indexCluster(snapshot, access, settings);
      const key = `${judgement.findings} ${approvalKey(state)}`;
      if (!isSame || key !== before?.key) {
        const open = state.findings.filter(({ closed }) => !closed);
        const triaged = findings.triage(policy).apply(then, open, toDay(asOf, policy.policy.timeZone));
        const risks = risksByGrant(indexed, triaged);
        const after = before && isNewAccess ? before.cluster.snapshot.takenAt : null;
        intervals.advance({ from, seen: state.day && takenAt, after, grants: access.grants, risks });
      }
      opening ??= access.grants.length;
      before = { ...state, indexed, key };
    }
    tables.past.set(cluster.id, history.finish());
    const { formerNames, retired, snapshot: last } = cluster;
    intervals.finish(retired?.at ?? null);
    const { added, removed, changed } = await addChanges(timeline, cluster, tables.changes);
    tables.clusters.push({
      name,
      formerNames,
      environment: await widestEnvironment(timeline, cluster),
      ...{ opening: opening ?? 0, added, removed, changed, closing: last?.grants ?? 0 },
      source: last && `Its last snapshot, of ${formatTime(last.takenAt, zone)}, was ${describeReading(last.origin)}.`,
      retiredAt: retired?.at ?? null,
    });
  };
}
