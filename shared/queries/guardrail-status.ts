import { capitalised } from '../documents/blocks.ts';
import { describeActions } from '../guardrails/describe.ts';
import { actionIn, mayExemptIn, policyName } from '../guardrails/kyverno.ts';
import { failingIn, type NamespaceGuardrails, type PolicyStanding, type Survey } from '../guardrails/survey.ts';
import { toDay } from '../input/dates.ts';
import { groupBy } from '../rbac/collections.ts';
import { describeScope, formatCount } from '../rbac/describe.ts';
import type { GuardrailPart } from '../rbac/guardrail-parts.ts';

export interface GuardrailSource {
  status: 'found' | 'none-found' | 'not-installed' | 'not-permitted' | 'not-collected';
  reason: string | null;
  /** When what is shown in its place was last really read. */
  carriedFrom: string | null;
}

export interface ClusterGuardrails extends Survey {
  cluster: string;
  takenAt: string;
  sources: Record<GuardrailPart, GuardrailSource>;
}

export const PART_NAMES: Record<GuardrailPart, string> = {
  namespaces: 'Pod Security labels',
  quotas: 'quotas',
  limitRanges: 'limit ranges',
  networkPolicies: 'network policies',
  pluginPolicies: "Cilium's and Calico's policies",
  kyvernoPolicies: 'Kyverno policies',
  kyvernoExceptions: 'Kyverno exceptions',
  policyReports: 'policy reports',
};

/** Whether a part's gap is the server's refusal, which the collector's manifest mends. */
export function isNotPermitted(reason: string): boolean {
  return reason.includes('(403)');
}

export function describeSource({ status, carriedFrom }: GuardrailSource, zone: string): string {
  return `${status.replace('-', ' ')}${carriedFrom ? `, so shown as read on ${toDay(carriedFrom, zone)}` : ''}`;
}

/** A sentence for each kind of answer other than "found", such as "Not permitted: quotas, limit ranges." */
export function describeSources({ sources }: ClusterGuardrails, zone: string): string[] {
  const lacking = Object.entries(sources).filter(([, { status }]) => status !== 'found');
  return [...groupBy(lacking, ([, source]) => describeSource(source, zone))].map(([answer, parts]) => {
    const names = parts.map(([part]) => PART_NAMES[part as GuardrailPart]);
    return `${capitalised(answer)}: ${names.join(', ')}.`;
  });
}

/** What stands in for a value that is missing: never a word that could be read as "none". */
export function describeMissing({ status }: GuardrailSource): string {
  return status === 'not-installed' || status === 'not-permitted' ? status.replace('-', ' ') : 'not collected';
}

function describeQuotas(quotas: NonNullable<NamespaceGuardrails['quotas']>): string {
  if (quotas.length === 0) return 'none';
  return quotas.some(({ exhausted }) => exhausted) ? 'used up' : 'yes';
}

function describeTally(counts: NonNullable<NamespaceGuardrails['policies']>): string {
  const labels = { enforce: 'enforce', depends: 'by label', audit: 'audit' };
  const used = Object.entries(labels).map(([key, label]) => [counts[key as keyof typeof labels], label] as const);
  return used.flatMap(([count, label]) => (count > 0 ? `${count} ${label}` : [])).join(', ') || 'none';
}

export const GUARDRAIL_COLUMNS = ['namespace', 'pod security', 'quota', 'limits', 'default deny', 'kyverno', 'failing'];

export function guardrailRow({ sources }: ClusterGuardrails, row: NamespaceGuardrails): string[] {
  const { namespace, podSecurity, quotas, limitRanges, defaultDeny, notJudged, policies, failures } = row;
  const cell = <T>(part: GuardrailPart, value: T | null, describe: (known: T) => string): string => {
    if (value === null) return describeMissing(sources[part]);
    return `${describe(value)}${sources[part].carriedFrom ? ' (old)' : ''}`;
  };
  const unjudged = notJudged.length > 0 ? `; ${notJudged.join(' and ')} not judged` : '';
  const noReports = sources.policyReports.status === 'none-found';
  return [
    namespace,
    cell('namespaces', podSecurity, ({ enforce }) => enforce?.level ?? 'no label'),
    cell('quotas', quotas, describeQuotas),
    cell('limitRanges', limitRanges, ({ length }) => (length > 0 ? 'yes' : 'none')),
    cell('networkPolicies', defaultDeny, (directions) => directions.join(', ') || 'none') + unjudged,
    cell('kyvernoPolicies', policies, describeTally),
    cell('policyReports', failures, (known) => (noReports ? 'no reports' : String(failingIn(known)))),
  ];
}

export function describeFailing({ failing }: PolicyStanding): string {
  if (failing === null) return 'not known: no report mentions it';
  return failing === 0 ? 'no failure left' : `${formatCount(failing, 'failure')} left`;
}

export const POLICY_COLUMNS = ['policy', 'scope', 'action', 'ready', 'in audit since', 'failures'];

export function policyRow(policy: PolicyStanding, zone: string): string[] {
  const { namespace, ready, auditSince, failing } = policy;
  const readiness = ready === null ? 'unknown' : ready ? 'yes' : 'NO';
  const since = auditSince ? toDay(auditSince, zone) : '';
  return [
    policyName(policy),
    describeScope(namespace),
    describeActions(policy),
    readiness,
    since,
    String(failing ?? 'no reports'),
  ];
}

/** For a policy with `longInAudit`. */
export function describeLongAudit(policy: PolicyStanding, zone: string): string {
  const where = policy.namespace === null ? '' : ` in ${policy.namespace}`;
  const since = toDay(policy.auditSince ?? '', zone);
  const advice = policy.failing === 0 ? ', so enforcing it would refuse nothing that is there now' : '';
  const failing =
    policy.failing === null ? `Its failures are ${describeFailing(policy)}` : `It has ${describeFailing(policy)}`;
  return `${policyName(policy)}${where} has been in Audit since ${since} or earlier. ${failing}${advice}.`;
}

/** What bears on one namespace, or nothing if the snapshot does not have it. */
export function narrowedTo(cluster: ClusterGuardrails, namespace: string): ClusterGuardrails | undefined {
  const namespaces = cluster.namespaces.filter((row) => row.namespace === namespace);
  if (namespaces.length === 0) return undefined;
  return {
    ...cluster,
    namespaces,
    policies: cluster.policies.filter((policy) => policy.rules.some((rule) => actionIn(policy, rule, namespace))),
    exceptions: cluster.exceptions.filter((exception) => mayExemptIn(exception, namespace)),
    clusterFailures: [],
    weakened: cluster.weakened.filter((each) => (each.namespace ?? namespace) === namespace),
  };
}
