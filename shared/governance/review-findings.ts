import { CLUSTER_ADMIN, NAMESPACE_ADMIN } from '../checks/admin.ts';
import { groupBy, memo } from '../rbac/collections.ts';
import { type Access, type GrantId, grantKey, grantsOf } from '../rbac/grants.ts';
import { isOpen, type Judged } from './triage.ts';

/**
 * Returns the open and excepted findings that bear on a grant. Full control stands in for a subject's lesser findings,
 * so it bears on each of its other grants there: they would otherwise look harmless.
 */
export function findingsByGrant(access: Access, findings: Judged[]): (grant: GrantId) => Judged[] {
  const live = findings.filter((judged) => !judged.finding.closed && (isOpen(judged) || judged.status === 'excepted'));
  const held = new Set(access.grants.map(grantKey));
  const byGrant = new Map<string, Judged[]>();
  for (const judged of live) {
    const { subject, namespace, via } = judged.finding;
    for (const { role, through = subject } of via) {
      // A finding about a group's member rests on the group's grant, and one about many namespaces on each of them.
      const exact = [subject, through].map((each) => grantKey({ subject: each, role, namespace }));
      const key = exact.find((each) => held.has(each));
      const keys = key
        ? [key]
        : grantsOf(access, subject).flatMap((each) => (each.role === role ? grantKey(each) : []));
      for (const each of keys) memo(byGrant, each, () => []).push(judged);
    }
  }
  const fullControl = groupBy(
    live.filter(({ finding }) => finding.check === CLUSTER_ADMIN.id || finding.check === NAMESPACE_ADMIN.id),
    ({ finding }) => `${finding.namespace ?? ''}/${finding.subject}`,
  );
  return (grant) => {
    const standIns = ['', grant.namespace ?? ''].flatMap((scope) => fullControl.get(`${scope}/${grant.subject}`) ?? []);
    return [...new Set([...(byGrant.get(grantKey(grant)) ?? []), ...standIns])];
  };
}
