import { UNOWNED } from '../governance/owners.ts';
import { formatTime } from '../input/dates.ts';
import type { TemporaryGrant } from '../records/report-cases.ts';
import type { SideChanges } from '../records/stored-changes.ts';
import { type Column, fieldColumns } from '../tables/columns.ts';
import { SCOPE_COLUMN } from './columns.ts';

function describeExpiry({ expires, marks }: Pick<TemporaryGrant, 'expires' | 'marks'>, zone: string): string {
  if (expires) return formatTime(expires, zone);
  const [mark] = marks;
  if (!mark) return 'never';
  return mark.unreadable ? 'unreadable' : `${mark.value} after it is created`;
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

export function temporaryColumns(zone: string): Column<TemporaryGrant>[] {
  return [
    ['state', ({ state }) => state],
    ['expires', (grant) => describeExpiry(grant, zone)],
    ...fieldColumns('cluster', 'subject', 'role'),
    SCOPE_COLUMN,
    ['binding', ({ binding }) => binding],
    ['team', ({ owner }) => owner ?? UNOWNED],
    ['owner', ({ claimedOwner }) => claimedOwner],
    ...fieldColumns('approver', 'ticket'),
    ['faults', ({ faults }) => faults.join(', ')],
  ];
}
