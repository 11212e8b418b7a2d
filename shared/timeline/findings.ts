import pMap, { pMapIterable } from 'p-map';
import { type ExceptionStatus, type TriagedFinding, triage } from '../governance/triage.ts';
import { inMemoryObjects, type Objects } from '../ledger/objects.ts';
import { buildAccess } from '../rbac/grants.ts';
import { type ClusterRecord, loadSnapshot } from '../records/fleet.ts';
import { getFindings } from '../records/stored-findings.ts';
import { evaluateSnapshot, stillHolds } from '../run/evaluate.ts';
import { evaluateFleet } from '../run/evaluate-fleet.ts';
import { clusterCoverage, hasSnapshot, type ReadCluster, type View } from './view.ts';

export interface Findings {
  /** The view, with the coverage of the checks as they ran for it. */
  view: View;
  /** Each cluster's findings in turn, closed ones included. Retired clusters have only closed ones. */
  byCluster(): AsyncIterable<{ cluster: ReadCluster; findings: TriagedFinding[] }>;
  /** The register. Call it after `byCluster` has been read through once, since that decides which entries are unused. */
  exceptions(): ExceptionStatus[];
}

/** The latest snapshots under today's policy and clock. Whatever has to be checked again is kept in memory only. */
async function rejudged(objects: Objects, view: View): Promise<View> {
  const { latest, policy, time: now } = view;
  const clusters = await pMap(
    latest.clusters,
    async (cluster): Promise<ClusterRecord> => {
      const record = cluster.snapshot;
      if (!record || cluster.retired || stillHolds(record.judgement, policy, cluster, now)) return cluster;
      const snapshot = await loadSnapshot(objects, record.manifest);
      const judgement = await evaluateSnapshot(objects, {
        cluster,
        snapshot,
        access: buildAccess(snapshot),
        record,
        before: record,
        policy,
        now,
      });
      return { ...cluster, snapshot: { ...record, judgement } };
    },
    { concurrency: 2 },
  );
  const judged = await evaluateFleet(objects, { ...latest, clusters }, policy, 'policy', now.toISOString());
  const byId = new Map(judged.clusters.map((cluster) => [cluster.id, cluster]));
  const expected = view.expected.map((cluster) => byId.get(cluster.id) ?? cluster);
  const coverage = expected.map((cluster) => clusterCoverage(cluster, policy, now));
  return { ...view, expected, clusters: expected.filter(hasSnapshot), coverage };
}

export async function findingsIn(given: View): Promise<Findings> {
  const objects = inMemoryObjects(given.ledger.store);
  const view = given.historic ? given : await rejudged(objects, given);
  const judging = triage(view.policy, view.time);
  return {
    view,
    byCluster: () =>
      pMapIterable(
        [...view.clusters, ...view.retired.filter(hasSnapshot)],
        async (cluster) => {
          const hashes = [cluster.snapshot.judgement.findings, cluster.fleetFindings];
          const [own = [], across = []] = await Promise.all(hashes.map((hash) => getFindings(objects, hash)));
          return { cluster, findings: judging.judge(cluster, own.concat(across)) };
        },
        { concurrency: 2 },
      ),
    exceptions: () => judging.standings(),
  };
}
