import pMap from 'p-map';
import { type IndexedCluster, indexCluster } from '../checks/cluster.ts';
import { isCalled } from '../governance/cluster-names.ts';
import { type Explanation, explain } from '../governance/explain.ts';
import { checkSettings } from '../governance/policy.ts';
import { findingId } from '../governance/triage.ts';
import { buildAccess } from '../rbac/grants.ts';
import type { Subject } from '../rbac/subject.ts';
import { loadSnapshot, type ReadCluster } from '../records/fleet.ts';
import { findingsByCluster, type ViewFindings } from '../timeline/findings.ts';
import type { View } from '../timeline/view.ts';
import { type FindingRecord, findingRecord, nearestTemplateIn } from './finding-record.ts';

export interface SubjectInCluster extends Omit<Explanation, 'becomes'> {
  cluster: string;
  /** Its own, and those of the groups and names through which it holds something. */
  findings: FindingRecord[];
  becomes: (Explanation['becomes'][number] & {
    findings: Pick<FindingRecord, 'id' | 'check' | 'severity' | 'status' | 'namespace'>[];
  })[];
}

export async function loadCluster({ ledger, policy, time }: View, cluster: ReadCluster): Promise<IndexedCluster> {
  const snapshot = await loadSnapshot(ledger, cluster.snapshot.manifest);
  const settings = checkSettings(policy.checks, cluster, (instant) => instant <= time.toISOString());
  return indexCluster(snapshot, buildAccess(snapshot), settings);
}

/** What a subject holds and can become, in each cluster that knows of it. */
export async function explainAcross(all: ViewFindings, subject: Subject): Promise<SubjectInCluster[]> {
  const { view } = all;
  const nearest = nearestTemplateIn(view.policy);
  const explained = await pMap(
    findingsByCluster(all),
    async ({ cluster, findings }): Promise<SubjectInCluster[]> => {
      const justifications = view.policy.checks.justifications.filter((each) => isCalled(cluster, each.cluster));
      const explanation = explain(await loadCluster(view, cluster), subject, justifications);
      const bySubject = Map.groupBy(findings, ({ finding }) => finding.subject);
      const records = [subject, ...explanation.through]
        .flatMap((each) => bySubject.get(each) ?? [])
        .map((triaged) => findingRecord(triaged, cluster.snapshot.takenAt, nearest));
      // A member of system:masters holds no role, and still has a finding.
      if (explanation.roles.length + records.length === 0 && !explanation.workloads?.length) return [];
      const becomes = explanation.becomes.map((step) => ({
        ...step,
        findings: (bySubject.get(step.account) ?? []).map((triaged) => {
          const { check, severity, namespace } = triaged.finding;
          return { id: findingId(triaged), check, severity, status: triaged.status, namespace };
        }),
      }));
      return [{ cluster: cluster.name, ...explanation, findings: records, becomes }];
    },
    { concurrency: 2 },
  );
  return explained.flat();
}
