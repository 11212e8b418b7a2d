import { clustersBySentence, sortedSet } from '../../rbac/collections.ts';
import { describeScope } from '../../rbac/describe.ts';
import { type Column, fieldColumns } from '../../tables/columns.ts';
import { registerColumns, TERMS_HEADINGS } from '../../tables/register.ts';
import type { DayCoverage } from '../../timeline/coverage-history.ts';
import type { MemberInterval } from '../../timeline/people.ts';
import type { Approval, LastInterval, PackChange, PackException, Risk } from './data.ts';

/** Worst first. */
export const APPROVAL_LABELS: Record<Approval['kind'], string> = {
  none: 'Nobody approved it',
  expired: 'Approval expired',
  widened: 'Wider than approved',
  unjudged: 'Not judged',
  excepted: 'Approved',
  standard: 'Standard role',
  stock: 'Kubernetes default',
};

export function explainApproval(approval: Approval): string {
  if (approval.kind === 'standard') return `Within the template ${approval.template}; it has no approver of its own.`;
  if ('approvers' in approval) {
    const { id, approvers, approved, expires, reason, ticket } = approval;
    const terms = `${id}, by ${approvers.join(' and ')} on ${approved}, until ${expires}`;
    return `${terms}. Reason: ${reason}${ticket ? ` (${ticket})` : ''}`;
  }
  return {
    none: 'No valid exception was on record.',
    stock: 'Every new cluster has it; nobody approved it separately.',
    unjudged: 'No finding is on record for it, so no approval is either.',
  }[approval.kind];
}

export function describeLimit({ names, uncertain }: Risk): string {
  if (uncertain) return 'perhaps: the rules of its access policy are not known';
  return names ? `only those named ${names.join(', ')}` : '';
}

/** Full control, if it is among these risks. It has every other risk too, on the same approval. */
export function fullControl(risks: Risk[]): Risk | undefined {
  return risks.find(({ check, uncertain }) => !uncertain && (check === 'cluster-admin' || check === 'namespace-admin'));
}

export function describeApprovals(risks: Risk[]): string {
  const whole = fullControl(risks);
  return (whole ? [whole] : risks)
    .map(({ check, approval, uncertain }) => {
      const by = 'approvers' in approval ? ` (${approval.id}, ${approval.approvers.join(' and ')})` : '';
      return `${uncertain ? 'perhaps ' : ''}${check}: ${APPROVAL_LABELS[approval.kind]}${by}`;
    })
    .join('; ');
}

// The pack's files and the page's downloads share these columns.

function describeHoldingApprovals({ risks, unapprovedOn }: LastInterval): string {
  return [describeApprovals(risks), unapprovedOn && `not approved on ${unapprovedOn}`].filter(Boolean).join('; ');
}

export const GRANT_COLUMNS: Column<LastInterval>[] = [
  ...fieldColumns('cluster', 'subject', 'role'),
  ['scope', (row) => describeScope(row.namespace)],
  ['at end', (row) => (row.end === 'changed' ? 'held, changed later' : (row.end ?? 'held'))],
  ['first seen', (row) => row.seen ?? 'before this pack'],
  ['gone by', (row) => (row.end === 'changed' ? null : row.until)],
  ['bindings', (row) => row.bindings],
  ['made by', (row) => row.managers],
  ['binding created', (row) => row.created],
  ['allows', (row) => row.allows],
  ['risks and approval', describeHoldingApprovals],
];

export const MEMBER_COLUMNS: Column<MemberInterval>[] = [
  ...fieldColumns('group', 'member'),
  ['source', (row) => (row.cluster === null ? 'roster' : `Group object in ${row.cluster}`)],
  ...fieldColumns('from', 'until'),
  ['has left', (row) => (row.left ? 'yes' : 'no')],
];

export const CHANGE_COLUMNS: Column<PackChange>[] = [
  ['seen', (row) => row.seenAt],
  ['snapshot before', (row) => row.previousAt],
  ...fieldColumns('cluster', 'change', 'subject', 'role'),
  ['scope', (row) => describeScope(row.namespace)],
  ['bindings', (row) => row.bindings],
  ['made by', (row) => row.managers],
  ['detail', (row) => row.detail],
];

export const EXCEPTION_COLUMNS: Column<PackException>[] = [
  ...fieldColumns('id', 'state'),
  ...registerColumns([...TERMS_HEADINGS, 'reason', 'ticket'], ', '),
  ['first on record', (row) => row.recordedAt],
  ['notes', (row) => row.notes],
];

export const COVERAGE_COLUMNS: Column<DayCoverage>[] = [
  ...fieldColumns('day', 'cluster', 'status'),
  ['snapshot in force', (row) => row.takenAt],
  ['doubt', (row) => row.warning],
  ['limits', (row) => row.limits.join(' ')],
];

export function summariseLimits(coverage: DayCoverage[]): string[] {
  const limited = clustersBySentence(coverage, ({ limits }) => limits);
  return limited.map(([limit, clusters]) => `${sortedSet(clusters).join(', ')}: ${limit}`);
}
