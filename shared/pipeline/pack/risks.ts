import { CLUSTER_ADMIN, NAMESPACE_ADMIN } from '../../checks/admin.ts';
import type { Cluster } from '../../checks/cluster.ts';
import { findingKey } from '../../checks/finding.ts';
import { hitsOf } from '../../checks/permission.ts';
import { PERMISSION_CHECKS } from '../../checks/risks.ts';
import { isDefaultGrant } from '../../checks/stock.ts';
import type { Judged } from '../../governance/triage.ts';
import { memo, sortedSet } from '../../rbac/collections.ts';
import type { Grant } from '../../rbac/grants.ts';
import type { Approval, Risk } from '../../report/page/data.ts';

function approvalOf(judged: Judged | undefined, grant: Grant): Approval {
  if (!judged) return { kind: 'unjudged' };
  const { finding, status, exception, lapse } = judged;
  // A finding leaves out the default grants of a subject that also has others.
  const leftOut = isDefaultGrant(grant) && !finding.via.some(({ role }) => role === grant.role);
  if (status === 'stock' || leftOut) return { kind: 'stock' };
  if (status === 'standard') return { kind: 'standard', template: finding.template ?? '' };
  if (!exception) return { kind: 'none' };
  const { id, approvers, approved, expires, reason, ticket } = exception;
  return { kind: lapse ?? 'excepted', id, approvers, approved, expires, reason, ticket };
}

/**
 * What each grant allows and who approved that. The checks ask the authorizer afresh, because the findings on record
 * leave out whatever full control stands in for. Its approval is then that of the full control.
 */
export function risksIn(cluster: Cluster, findings: Judged[]): Map<Grant, Risk[]> {
  const current = new Map(findings.flatMap((each) => (each.finding.closed ? [] : [[findingKey(each.finding), each]])));
  const judgedFor = (check: string, { subject, namespace }: Grant): Judged | undefined =>
    current.get(findingKey({ check, subject, namespace }));
  function approvalFor(check: string, grant: Grant): Approval {
    const standIn = (): Judged | undefined =>
      judgedFor(NAMESPACE_ADMIN.id, grant) ?? judgedFor(CLUSTER_ADMIN.id, { ...grant, namespace: null });
    return approvalOf(judgedFor(check, grant) ?? standIn(), grant);
  }

  const risks = new Map<Grant, Risk[]>();
  for (const check of PERMISSION_CHECKS) {
    for (const { grants, behind } of hitsOf(cluster, check)) {
      for (const grant of grants) {
        const rules = behind?.(grant) ?? [];
        const named = rules.length > 0 && rules.every((rule) => rule.resourceNames);
        const names = named ? sortedSet(rules.flatMap((rule) => rule.resourceNames ?? [])) : undefined;
        memo(risks, grant, () => []).push({ check: check.id, approval: approvalFor(check.id, grant), names });
      }
    }
  }
  for (const grant of cluster.access.grants.filter(({ doubt }) => doubt === 'unknown')) {
    const approval = approvalFor('unknown-policy', grant);
    risks.set(
      grant,
      PERMISSION_CHECKS.map(({ id }) => ({ check: id, approval, uncertain: true })),
    );
  }
  return risks;
}
