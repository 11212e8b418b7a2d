import { CLUSTER_ADMIN, NAMESPACE_ADMIN } from '../checks/admin.ts';
import { isOpen, type TriagedFinding } from '../governance/triage.ts';
import { addTo, groupBy } from '../rbac/collections.ts';
import { type Access, type GrantId, grantKey, grantsHeldBy } from '../rbac/grants.ts';

/**
 * Returns the open and excepted findings that bear on a grant. Full control stands in for a subject's lesser findings,
 * so it bears on each of its other grants there: they would otherwise look harmless.
 */
export function findingsByGrant(access: Access, findings: TriagedFinding[]): (grant: GrantId) => TriagedFinding[] {
  const live = findings.filter((judged) => !judged.finding.closed && (isOpen(judged) || judged.status === 'excepted'));
  const held = new Set(access.grants.map(grantKey));
  const byGrant = new Map<string, TriagedFinding[]>();
  for (const judged of live) {
    const { subject, namespace, via } = judged.finding;
    for (const { role, through = subject } of via) {
      // A finding about a group's member rests on the group's grant, and one about many namespaces on each of them.
      const own = grantKey({ subject, role, namespace });
      const exact = held.has(own) ? own : grantKey({ subject: through, role, namespace });
      const keys = held.has(exact)
        ? [exact]
        : grantsHeldBy(access, subject).flatMap((each) => (each.role === role ? grantKey(each) : []));
      for (const each of keys) addTo(byGrant, each, judged);
    }
  }
  const fullControl = groupBy(
    live.filter(({ finding }) => finding.check === CLUSTER_ADMIN.id || finding.check === NAMESPACE_ADMIN.id),
    ({ finding }) => finding.subject,
  );
  return (grant) => {
    const own = byGrant.get(grantKey(grant)) ?? [];
    const standIns = fullControl
      .get(grant.subject)
      ?.filter(({ finding: { namespace } }) => namespace === null || namespace === grant.namespace);
    return standIns ? [...new Set([...own, ...standIns])] : own;
  };
}
