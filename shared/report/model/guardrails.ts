import { failingIn, type NamespaceGuardrails } from '../../guardrails/survey.ts';
import { describeGuardrailChange, describeGuardrailObject } from '../../queries/describe-changes.ts';
import { describePlace } from '../../queries/finding-record.ts';
import { type ClusterGuardrails, describeLongAudit, describeMissing } from '../../queries/guardrail-status.ts';
import type { GuardrailPart } from '../../rbac/guardrail-parts.ts';
import type { GuardrailRow, GuardrailSummary, Measure } from '../../records/report-access.ts';
import type { ClusterChanges } from '../../timeline/changes.ts';

function refusesPrivileged({ podSecurity }: NamespaceGuardrails): boolean {
  return (podSecurity?.enforce?.level ?? 'privileged') !== 'privileged';
}

export function countGuardrails(guardrails: ClusterGuardrails, zone: string): GuardrailRow {
  const { cluster, namespaces, sources, policies, clusterFailures } = guardrails;
  const isKnown = (part: GuardrailPart): boolean =>
    ['found', 'none-found'].includes(sources[part].status) || sources[part].carriedFrom !== null;
  const having = (part: GuardrailPart, test: (namespace: NamespaceGuardrails) => unknown): Measure =>
    isKnown(part) ? namespaces.filter(test).length : describeMissing(sources[part]);
  const failures = [...clusterFailures, ...namespaces.flatMap((each) => each.failures ?? [])];
  const failing = sources.policyReports.status === 'none-found' ? 'no reports' : failingIn(failures);
  return {
    cluster,
    namespaces: namespaces.length || having('namespaces', () => true),
    podSecurity: having('namespaces', refusesPrivileged),
    quota: having('quotas', ({ quotas }) => quotas?.length),
    defaultDeny: having('networkPolicies', ({ defaultDeny }) => defaultDeny?.length),
    enforced: having('kyvernoPolicies', (each) => each.policies?.enforce),
    failing: isKnown('policyReports') ? failing : describeMissing(sources.policyReports),
    old: Object.values(sources).some(({ carriedFrom }) => carriedFrom),
    longInAudit: policies.flatMap((policy) => (policy.longInAudit ? describeLongAudit(policy, zone) : [])),
  };
}

export type ClusterSideChanges = Pick<ClusterChanges, 'cluster' | 'guardrails' | 'expiries'>;

export function summariseGuardrails(rows: GuardrailRow[], side: ClusterSideChanges[], zone: string): GuardrailSummary {
  const all = side.flatMap(({ cluster, guardrails }) =>
    guardrails.map((each) => ({
      cluster,
      namespace: each.namespace,
      weakened: each.weakened,
      object: describeGuardrailObject(each),
      change: `${each.change === 'added' ? 'added: ' : ''}${describeGuardrailChange(each, zone)}`,
    })),
  );
  const groups = Map.groupBy(all, ({ object, change, weakened }) => JSON.stringify([object, change, weakened]));
  const changes = [...groups.values()].map((same) => {
    const { object, change, weakened } = same[0];
    const clusters = new Set(same.map((each) => each.cluster));
    const namespaces = new Set(same.map((each) => each.namespace));
    return { object, change, weakened, place: describePlace({ clusters, namespaces }) };
  });
  return {
    clusters: rows,
    changes: changes.sort((a, b) => Number(b.weakened) - Number(a.weakened)),
    expiries: side.flatMap(({ cluster, expiries }) => expiries.map((each) => ({ cluster, ...each }))),
  };
}
