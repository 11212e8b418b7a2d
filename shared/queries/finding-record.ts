import { checkInfo } from '../checks/catalogue.ts';
import type { Severity } from '../checks/finding.ts';
import type { Case } from '../governance/cases.ts';
import type { Named } from '../governance/cluster-names.ts';
import { findingLifecycle, type Lifecycle } from '../governance/filter.ts';
import { clusterEnvironment, type Policy } from '../governance/policy.ts';
import { type Nearest, nearestTemplates } from '../governance/templates.ts';
import { findingId, isOpen, type Status, type TriagedFinding } from '../governance/triage.ts';
import { memo, remembered } from '../rbac/collections.ts';
import { describeRules, describeScope, formatCount, joinPresent } from '../rbac/describe.ts';
import type { Via } from '../rbac/grants.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { Subject } from '../rbac/subject.ts';
import { type Column, fieldColumns } from '../tables/columns.ts';
import type { SpanFinding } from '../timeline/finding-history.ts';
import type { ScopedVia } from './access.ts';
import { OWNER_COLUMN } from './columns.ts';

/** A finding as JSON, CSV and SARIF give it. */
export interface FindingRecord {
  id: string;
  check: string;
  severity: Severity;
  status: Status;
  state: Lifecycle;
  cluster: string;
  subject: Subject;
  namespace: string | null;
  owner: string | null;
  via: Via[];
  rules: Rule[];
  detail: string | null;
  fix: string;
  cis: string | null;
  /** The template that it fits, or for an open finding comes nearest to. */
  template: string | null;
  firstSeen: string;
  due: string | null;
  closedAt: string | null;
  exception: string | null;
}

function fixFor(check: string, nearest: Nearest | undefined): string {
  const { fix } = checkInfo(check);
  if (!nearest) return fix;
  if (nearest.excess.length === 0)
    return `${fix} Its role is within the ${nearest.template} template, which the config can allow for it.`;
  return `${fix} The nearest template is ${nearest.template}; beyond it are ${describeRules(nearest.excess)}.`;
}

/** What is particular to a finding, with why its exception does not hold. */
export function findingDetail({ finding, exception, lapse, unapprovedOn }: SpanFinding): string | null {
  const sentences = [
    finding.detail,
    lapse === 'expired' && `${exception?.id} expired on ${exception?.expires}.`,
    lapse === 'widened' && `It has widened since ${exception?.id} was approved on ${exception?.approved}.`,
    unapprovedOn && (!finding.closed || (exception && !lapse)) && `No exception covered it on ${unapprovedOn}.`,
    finding.unconfirmed && 'The last snapshot does not prove that it is fixed.',
  ];
  return joinPresent(sentences, ' ') || null;
}

/** Looks up the template that an open finding comes nearest to. */
type NearestTemplate = (triaged: TriagedFinding) => Nearest | undefined;

export function nearestTemplateIn({ checks }: Policy): NearestTemplate {
  const nearest = nearestTemplates(checks);
  const environment = remembered((cluster: Named) => clusterEnvironment(checks, cluster));
  return (triaged) => (isOpen(triaged) ? nearest(triaged.finding, environment(triaged.cluster)) : undefined);
}

/** `takenAt` is the time of the cluster's snapshot. */
export function findingRecord(triaged: TriagedFinding, takenAt: string, findNearest?: NearestTemplate): FindingRecord {
  const { finding, cluster, status, owner, due, exception } = triaged;
  const { check, severity, subject, namespace, via, rules, firstSeen, closed } = finding;
  const nearest = findNearest?.(triaged);
  return {
    id: findingId(triaged),
    check,
    severity,
    status,
    state: findingLifecycle(finding, takenAt),
    cluster: cluster.name,
    subject,
    namespace,
    owner,
    via,
    rules,
    detail: findingDetail(triaged),
    fix: fixFor(check, nearest),
    cis: checkInfo(check).cis ?? null,
    template: finding.template ?? nearest?.template ?? null,
    firstSeen,
    due,
    closedAt: closed?.at ?? null,
    exception: exception?.id ?? null,
  };
}

export function describeBinding({ binding, through }: Via): string {
  return through ? `${binding} as ${through}` : binding;
}

export function describeVia(via: Via): string {
  return `${via.role} by ${describeBinding(via)}`;
}

export function describePath(via: ScopedVia): string {
  return `${describeVia(via)}${via.namespace === null ? '' : ` in ${via.namespace}`}`;
}

/** Thousands of findings share a few lists of rules, so each set of columns describes a list once. */
export function findingColumns(): Column<FindingRecord>[] {
  const described = new WeakMap<Rule[], string>();
  return [
    ...fieldColumns('id', 'check', 'severity', 'status', 'state', 'cluster', 'subject', 'namespace'),
    OWNER_COLUMN,
    ['via', ({ via }) => via.map(describeVia).join('; ')],
    ['rules', ({ rules }) => memo(described, rules, () => describeRules(rules))],
    ...fieldColumns('detail', 'fix'),
    // A bare 5.1.2 is a date to Excel.
    ['cis', ({ cis }) => cis && `CIS ${cis}`],
    ['first seen', ({ firstSeen }) => firstSeen],
    ...fieldColumns('due'),
    ['closed', ({ closedAt }) => closedAt],
    ...fieldColumns('exception'),
  ];
}

/** Where a case is: "prod, cluster-wide" or "40 clusters, 3 namespaces". */
export function describePlace({ clusters, namespaces }: Pick<Case, 'clusters' | 'namespaces'>): string {
  const confined = [...namespaces].flatMap((namespace) => namespace ?? []).sort();
  const named =
    confined.length > 2 ? [formatCount(confined.length, 'namespace')] : confined.map((name) => `namespace ${name}`);
  const scopes = joinPresent([namespaces.has(null) && describeScope(null), ...named], ', ');
  return `${clusters.size > 3 ? formatCount(clusters.size, 'cluster') : [...clusters].sort().join(', ')}: ${scopes}`;
}
