import { UNOWNED } from '../governance/owners.ts';
import type { TemporaryBinding } from '../guardrails/temporary.ts';
import { formatTime } from '../input/dates.ts';
import { describeScope } from '../rbac/describe.ts';
import type { Subject } from '../rbac/subject.ts';
import type { SideChanges } from './describe-changes.ts';

export interface TemporaryGrant extends Omit<TemporaryBinding, 'subjects' | 'owner'> {
  cluster: string;
  subject: Subject;
  /** `unmanaged`: it has no expiry that can be read. One in any state may have `faults`. */
  state: 'overdue' | 'unmanaged' | 'expiring' | 'active';
  /** Zero on its last day. */
  daysLeft: number | null;
  /** A team of the config. Only this may decide who gets mail. */
  owner: string | null;
  /** What the binding's annotation says. */
  claimedOwner: string | null;
}

export function describeExpiry({ expires, marks }: Pick<TemporaryGrant, 'expires' | 'marks'>, zone: string): string {
  if (expires) return formatTime(expires, zone);
  const [mark] = marks;
  if (!mark) return 'never';
  return mark.unreadable ? 'unreadable' : `${mark.value} after it is created`;
}

export const TEMPORARY_COLUMNS = [
  'state',
  'expires',
  'cluster',
  'subject',
  'role',
  'scope',
  'binding',
  'team',
  'owner',
  'approver',
  'ticket',
  'faults',
];

export function temporaryRow(grant: TemporaryGrant, zone: string): string[] {
  const { state, cluster, subject, role, namespace, binding, owner, claimedOwner, approver, ticket, faults } = grant;
  const claims = [claimedOwner, approver, ticket].map((claim) => claim ?? '');
  return [
    state,
    describeExpiry(grant, zone),
    cluster,
    subject,
    role,
    describeScope(namespace),
    binding,
    owner ?? UNOWNED,
    ...claims,
    faults.join(', '),
  ];
}

export function describeExpiryChange(
  { change, before, after, seenAt }: SideChanges['expiries'][number],
  zone: string,
): string {
  const [from, to] = [before, after].map((instant) => instant && formatTime(instant, zone));
  const wording = {
    extended: `pushed back from ${from} to ${to}`,
    shortened: `brought forward from ${from} to ${to}`,
    set: `now expires ${to}`,
    dropped: `was to expire ${from}, and now has no readable expiry`,
  };
  return `${wording[change]}${seenAt ? ` (seen ${formatTime(seenAt, zone)})` : ''}`;
}
