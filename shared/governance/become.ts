import type { IndexedCluster } from '../checks/cluster.ts';
import { IMPERSONATE, SECRETS_WRITE, TOKEN_CREATE } from '../checks/credentials.ts';
import { runCheck } from '../checks/permission.ts';
import { POD_EXEC, WORKLOAD_WRITE } from '../checks/workloads.ts';
import { reaches } from '../rbac/grants.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { implicitGroups, parseAccount, type Subject, subjectKind } from '../rbac/subject.ts';

/** A service account whose access a subject can obtain. */
export interface EscalationStep {
  account: Subject;
  /** The subject itself, or an account that it has become on the method. */
  from: Subject;
  by: string;
}

type AppliesToAccount = (rule: Rule, account: Subject, cluster: IndexedCluster) => boolean;

const byName: AppliesToAccount = ({ resourceNames }, account) =>
  resourceNames?.includes(parseAccount(account)?.name ?? '') ?? true;

const ESCALATION_METHODS = [
  { check: WORKLOAD_WRITE, by: 'creating a workload', test: () => true },
  {
    check: POD_EXEC,
    by: 'exec into its pods',
    // A pod's name starts with that of its controller.
    test: ({ resourceNames }, account, { snapshot, workloads }) =>
      !snapshot.workloads ||
      (workloads.get(account) ?? []).some(({ name }) => resourceNames?.some((pod) => pod.startsWith(name)) ?? true),
  },
  { check: TOKEN_CREATE, by: 'requesting its token', test: byName },
  { check: SECRETS_WRITE, by: 'having a token issued into a secret', test: ({ resourceNames }) => !resourceNames },
  {
    check: IMPERSONATE,
    by: 'impersonation',
    test: (rule, account, cluster) => !!rule.resources?.includes('serviceaccounts') && byName(rule, account, cluster),
  },
] satisfies { check: unknown; by: string; test: AppliesToAccount }[];

/** The accounts with access of their own that a subject can become, directly or through others, by the shortest method. */
export function reachableAccounts(cluster: IndexedCluster, subject: Subject, groups: Subject[]): EscalationStep[] {
  const methodsBySubject = Map.groupBy(
    ESCALATION_METHODS.flatMap((method) => runCheck(cluster, method.check).map((hit) => ({ method, hit }))),
    ({ hit }) => hit.subject,
  );
  const unreached = new Set(
    [...cluster.access.bySubject.keys()].filter((each) => subjectKind(each) === 'serviceaccount'),
  );
  unreached.delete(subject);
  const steps: EscalationStep[] = [];
  const queue = [subject];
  for (const from of queue) {
    const identities = [from, ...implicitGroups(from), ...(from === subject ? groups : [])];
    for (const { method, hit } of identities.flatMap((identity) => methodsBySubject.get(identity) ?? [])) {
      const rules = hit.grants.flatMap((grant) => hit.behind?.(grant) ?? []);
      for (const account of unreached) {
        if (!reaches(hit, parseAccount(account)?.namespace ?? null)) continue;
        if (!rules.some((rule) => method.test(rule, account, cluster))) continue;
        unreached.delete(account);
        queue.push(account);
        steps.push({ account, from, by: method.by });
      }
    }
  }
  return steps;
}
