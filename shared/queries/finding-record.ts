import { checkInfo } from '../checks/catalogue.ts';
import type { Severity } from '../checks/finding.ts';
import { type Case, rankedChecks } from '../governance/cases.ts';
import { findingLifecycle, type Lifecycle } from '../governance/filter.ts';
import { UNOWNED } from '../governance/owners.ts';
import { clusterEnvironment, type Policy } from '../governance/policy.ts';
import { type Nearest, nearestTemplate } from '../governance/templates.ts';
import { findingId, isOpen, type Status, type TriagedFinding } from '../governance/triage.ts';
import type { Cell } from '../input/sheet.ts';
import { describeRules, describeScope, formatCount, formatList } from '../rbac/describe.ts';
import type { Via } from '../rbac/grants.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { Subject } from '../rbac/subject.ts';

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
export function findingDetail({ finding, exception, lapse }: TriagedFinding): string | null {
  const sentences = [
    finding.detail,
    lapse === 'expired' && `${exception?.id} expired on ${exception?.expires}.`,
    lapse === 'widened' && `It has widened since ${exception?.id} was approved on ${exception?.approved}.`,
    finding.unconfirmed && 'The last snapshot does not prove that it is fixed.',
  ];
  return sentences.filter(Boolean).join(' ') || null;
}

/** `takenAt` is the time of the cluster's snapshot. */
export function findingRecord(judged: TriagedFinding, takenAt: string, { checks: policy }: Policy): FindingRecord {
  const { finding, cluster, status, owner, due, exception } = judged;
  const { check, severity, subject, namespace, via, rules, firstSeen, closed } = finding;
  const nearest = isOpen(judged) ? nearestTemplate(finding, policy, clusterEnvironment(policy, cluster)) : undefined;
  return {
    id: findingId(judged),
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
    detail: findingDetail(judged),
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

export const FINDING_COLUMNS = [
  'id',
  'check',
  'severity',
  'status',
  'state',
  'cluster',
  'subject',
  'namespace',
  'owner',
  'via',
  'rules',
  'detail',
  'fix',
  'cis',
  'first seen',
  'due',
  'closed',
  'exception',
];

export function findingCells(record: FindingRecord): Cell[] {
  const { id, check, severity, status, state, cluster, subject, namespace, owner, via, rules, detail, fix, cis } =
    record;
  const paths = via.map(describeVia).join('; ');
  // A bare 5.1.2 is a date to Excel.
  const control = cis && `CIS ${cis}`;
  return [
    id,
    check,
    severity,
    status,
    state,
    cluster,
    subject,
    namespace,
    owner ?? UNOWNED,
    paths,
    describeRules(rules),
    detail,
    fix,
    control,
    record.firstSeen,
    record.due,
    record.closedAt,
    record.exception,
  ];
}

/** Where a case is: "prod, cluster-wide" or "40 clusters, 3 namespaces". */
export function describePlace({ clusters, namespaces }: Pick<Case, 'clusters' | 'namespaces'>): string {
  const confined = [...namespaces].flatMap((namespace) => namespace ?? []).sort();
  const scopes = [
    ...(namespaces.has(null) ? [describeScope(null)] : []),
    ...(confined.length > 2
      ? [formatCount(confined.length, 'namespace')]
      : confined.map((name) => `namespace ${name}`)),
  ];
  return `${clusters.size > 3 ? formatCount(clusters.size, 'cluster') : [...clusters].sort().join(', ')}: ${scopes.join(', ')}`;
}

export function describeOwners({ owners }: Pick<Case, 'owners'>): string {
  return formatList([...owners].map((owner) => owner ?? UNOWNED).sort(), 3);
}

export function describeChecks(of: Case, most = 4): string {
  return formatList(rankedChecks(of), most);
}
