import pMap from 'p-map';
import { type Cluster, indexCluster } from '../checks/cluster.ts';
import { type Explanation, explain } from '../governance/explain.ts';
import { isCalled, settingFor } from '../governance/policy.ts';
import { findingId } from '../governance/triage.ts';
import { groupBy } from '../rbac/collections.ts';
import { buildAccess } from '../rbac/grants.ts';
import type { Subject } from '../rbac/subject.ts';
import { loadSnapshot } from '../records/fleet.ts';
import type { Findings } from '../timeline/findings.ts';
import type { ReadCluster, View } from '../timeline/view.ts';
import { type FindingRecord, findingRecord } from './finding-record.ts';

export interface SubjectInCluster extends Omit<Explanation, 'becomes'> {
  cluster: string;
  /** Its own, and those of the groups and names through which it holds something. */
  findings: FindingRecord[];
  becomes: (Explanation['becomes'][number] & {
    findings: Pick<FindingRecord, 'id' | 'check' | 'severity' | 'status' | 'namespace'>[];
  })[];
}

export async function loadCluster({ ledger, policy, time }: View, cluster: ReadCluster): Promise<Cluster> {
  const snapshot = await loadSnapshot(ledger, cluster.snapshot.manifest);
  return indexCluster(
    snapshot,
    buildAccess(snapshot),
    settingFor(policy.checks, cluster, (instant) => instant <= time.toISOString()),
  );
}

/** What a subject holds and can become, in each cluster that knows of it. */
export async function explainAcross({ view, byCluster }: Findings, subject: Subject): Promise<SubjectInCluster[]> {
  const explained = await pMap(
    byCluster(),
    async ({ cluster, findings }): Promise<SubjectInCluster[]> => {
      if (cluster.retired) return [];
      const justifications = view.policy.checks.justifications.filter((each) => isCalled(cluster, each.cluster));
      const explanation = explain(await loadCluster(view, cluster), subject, justifications);
      const bySubject = groupBy(
        findings.filter(({ finding }) => !finding.closed),
        ({ finding }) => finding.subject,
      );
      const records = [subject, ...explanation.through]
        .flatMap((each) => bySubject.get(each) ?? [])
        .map((judged) => findingRecord(judged, cluster.snapshot.takenAt, view.policy));
      // A member of system:masters needs no role.
      if (explanation.roles.length + records.length === 0 && !explanation.workloads?.length) return [];
      const becomes = explanation.becomes.map((step) => ({
        ...step,
        findings: (bySubject.get(step.account) ?? []).map((judged) => {
          const { check, severity, namespace } = judged.finding;
          return { id: findingId(judged), check, severity, status: judged.status, namespace };
        }),
      }));
      return [{ cluster: cluster.name, ...explanation, findings: records, becomes }];
    },
    { concurrency: 2 },
  );
  return explained.flat();
}
