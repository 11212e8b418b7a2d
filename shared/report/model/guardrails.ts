import { failingIn, type NamespaceGuardrails } from '../../guardrails/survey.ts';
import type { ClusterChanges, SideChanges } from '../../queries/describe-changes.ts';
import { describePlace } from '../../queries/finding-record.ts';
import { describeGuardrailChange, describeGuardrailObject } from '../../queries/guardrail-changes.ts';
import { type ClusterGuardrails, describeLongAudit, describeMissing } from '../../queries/guardrail-status.ts';
import { groupBy } from '../../rbac/collections.ts';
import type { GuardrailPart } from '../../rbac/guardrail-parts.ts';

/** A count, or the words for why there is none. */
type Measure = number | string;

export interface GuardrailRow {
  cluster: string;
  namespaces: Measure;
  /** How many of the namespaces have each. */
  podSecurity: Measure;
  quota: Measure;
  defaultDeny: Measure;
  enforced: Measure;
  /** Failed results in its policy reports. */
  failing: Measure;
  /** Some of this was carried forward from an older reading. */
  old: boolean;
  longInAudit: string[];
}

export interface GuardrailSummary {
  clusters: GuardrailRow[];
  /** Weakenings first. The same change in many places is one row. */
  changes: { object: string; change: string; weakened: boolean; place: string }[];
  /** Grants whose expiry was moved, set or dropped. */
  expiries: (SideChanges['expiries'][number] & { cluster: string })[];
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
    podSecurity: having(
      'namespaces',
      ({ podSecurity }) => (podSecurity?.enforce?.level ?? 'privileged') !== 'privileged',
    ),
    quota: having('quotas', ({ quotas }) => quotas?.length),
    defaultDeny: having('networkPolicies', ({ defaultDeny }) => defaultDeny?.length),
    enforced: having('kyvernoPolicies', (each) => each.policies?.enforce),
    failing: isKnown('policyReports') ? failing : describeMissing(sources.policyReports),
    old: Object.values(sources).some(({ carriedFrom }) => carriedFrom),
    longInAudit: policies.flatMap((policy) => (policy.longInAudit ? describeLongAudit(policy, zone) : [])),
  };
}

export type ClusterSideChanges = Pick<ClusterChanges, 'cluster' | 'guardrails' | 'expiries'>;

export function summariseGuardrails(
  clusters: GuardrailRow[],
  side: ClusterSideChanges[],
  zone: string,
): GuardrailSummary {
  const all = side.flatMap(({ cluster, guardrails }) =>
    guardrails.map((each) => ({
      cluster,
      namespace: each.namespace,
      weakened: each.weakened,
      object: describeGuardrailObject(each),
      change: `${each.change === 'added' ? 'added: ' : ''}${describeGuardrailChange(each, zone)}`,
    })),
  );
  const groups = groupBy(all, ({ object, change, weakened }) => JSON.stringify([object, change, weakened]));
  const changes = [...groups.values()].map((same) => {
    const { object, change, weakened } = same[0];
    const where = {
      clusters: new Set(same.map((each) => each.cluster)),
      namespaces: new Set(same.map((each) => each.namespace)),
    };
    return { object, change, weakened, place: describePlace(where) };
  });
  return {
    clusters,
    changes: changes.sort((a, b) => Number(b.weakened) - Number(a.weakened)),
    expiries: side.flatMap(({ cluster, expiries }) => expiries.map((each) => ({ cluster, ...each }))),
  };
}
