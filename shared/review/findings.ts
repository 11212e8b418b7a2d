import { isFullControl } from '../checks/admin.ts';
import { isOpen, type TriagedFinding } from '../governance/triage.ts';
import { addTo } from '../rbac/collections.ts';
import { type Access, type GrantId, grantKey, grantsHeldBy } from '../rbac/grants.ts';

/**
 * Returns the open and excepted findings that bear on a grant. A subject with full control gets no lesser findings,
 * so that finding is given for each of its other grants there too: they would otherwise look harmless.
 */
export function findingsByGrant(access: Access, findings: TriagedFinding[]): (grant: GrantId) => TriagedFinding[] {
  const live = findings.filter(
    (triaged) => !triaged.finding.closed && (isOpen(triaged) || triaged.status === 'excepted'),
  );
  const held = new Set(access.grants.map(grantKey));
  const byGrant = new Map<string, TriagedFinding[]>();
  for (const triaged of live) {
    const { subject, namespace, via } = triaged.finding;
    for (const { role, through = subject } of via) {
      // A finding about a group's member rests on the group's grant, and one about many namespaces on each of them.
      const own = grantKey({ subject, role, namespace });
      const exact = held.has(own) ? own : grantKey({ subject: through, role, namespace });
      const keys = held.has(exact)
        ? [exact]
        : grantsHeldBy(access, subject).flatMap((each) => (each.role === role ? grantKey(each) : []));
      for (const each of keys) addTo(byGrant, each, triaged);
    }
  }
  const ofFullControl = live.filter(({ finding }) => isFullControl(finding));
  const fullControl = Map.groupBy(ofFullControl, ({ finding }) => finding.subject);
  return (grant) => {
    const own = byGrant.get(grantKey(grant)) ?? [];
    const byFullControl = fullControl
      .get(grant.subject)
      ?.filter(({ finding: { namespace } }) => namespace === null || namespace === grant.namespace);
    return byFullControl ? [...new Set([...own, ...byFullControl])] : own;
  };
}
