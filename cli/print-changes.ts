import { formatTime } from '../shared/input/dates.ts';
import { SCOPE_COLUMN } from '../shared/queries/columns.ts';
import {
  describeChange,
  describeExpiryChange,
  describeGuardrailChange,
  describeGuardrailObject,
  describeTransient,
} from '../shared/queries/describe-changes.ts';
import { describeBinding } from '../shared/queries/finding-record.ts';
import { formatCount, formatList, joinPresent } from '../shared/rbac/describe.ts';
import type { GrantChange } from '../shared/rbac/diff.ts';
import { type Column, fieldColumns } from '../shared/tables/columns.ts';
import type { ClusterChanges } from '../shared/timeline/changes.ts';
import { table, wrapText } from './table.ts';
import type { Lines } from './terminal.ts';

/** What a grant gives, where and through which bindings. */
export const ROLE_BINDING_COLUMNS: Column<Pick<GrantChange, 'role' | 'namespace' | 'via'>>[] = [
  ...fieldColumns('role'),
  SCOPE_COLUMN,
  ['binding', ({ via }) => formatList(via.map(describeBinding), 3)],
];

function headline(changes: ClusterChanges, zone: string): string {
  const { cluster, status, counts, from, to, reason, transient = [], guardrails, expiries, members } = changes;
  if (status === 'baseline')
    return `${cluster}: baseline of ${formatCount(counts.kept, 'grant')}. The next snapshot is compared with it.`;
  const state =
    status === 'unreadable'
      ? `UNREADABLE, so nothing counts as removed. ${reason}`
      : `not in this run. ${reason ?? ''}`;
  if (!from || !to) return `${cluster}: ${state}`.trim();
  const { added, removed, changed, kept } = counts;
  const between = transient.length > 0 ? `, ${transient.length} transient` : '';
  const totals = joinPresent([
    `${added} added, ${removed} removed, ${changed} changed, ${kept} kept${between}`,
    guardrails.length > 0 && formatCount(guardrails.length, 'guardrail change'),
    expiries.length > 0 && formatCount(expiries.length, 'moved expiry', 'moved expiries'),
    members.length > 0 && formatCount(members.length, 'change of group members', 'changes of group members'),
  ]);
  const start = `${changes.firstRead ? 'first read ' : ''}${formatTime(from, zone)}`;
  return `${cluster}${changes.retired ? ', until it was retired' : ''}: ${totals} (${start} to ${formatTime(to, zone)})${status === 'unreadable' ? `. Since then ${state}` : ''}`;
}

/** `most` caps the rows of each table, for commands whose main job is something else. */
export function changeLines(changes: ClusterChanges, zone: string, most = Number.POSITIVE_INFINITY): Lines {
  function capped<Row>(columns: Column<Row>[], rows: Row[]): Lines {
    const more = rows.length > most && `  and ${rows.length - most} more. See \`rbac-ledger diff\`.`;
    return rows.length > 0 && [table(columns, rows.slice(0, most), 2), more, ''];
  }
  const when = (instant: string): string => formatTime(instant, zone);
  const { transient = [] } = changes;
  const grants = [
    ...changes.grants.map((grant) => ({ ...grant, detail: describeChange(grant) })),
    ...changes.expiries.map((moved) => ({ ...moved, change: 'expiry', detail: describeExpiryChange(moved, zone) })),
    ...transient.map((grant) => ({ ...grant, change: 'transient', detail: describeTransient(grant, when) })),
  ];
  const memberColumns: Column<ClusterChanges['members'][number]>[] = [
    ...fieldColumns('change', 'subject', 'group'),
    ['detail', ({ seenAt }) => seenAt && `seen ${when(seenAt)}, and gone again`],
  ];
  const guardrailColumns: Column<ClusterChanges['guardrails'][number]>[] = [
    ['change', ({ weakened, change }) => (weakened ? 'weakened' : change)],
    ['guardrail', describeGuardrailObject],
    SCOPE_COLUMN,
    ['detail', (change) => describeGuardrailChange(change, zone)],
  ];
  return [
    wrapText(headline(changes, zone)),
    capped([...fieldColumns('change', 'subject'), ...ROLE_BINDING_COLUMNS, ...fieldColumns('detail')], grants),
    capped(memberColumns, changes.members),
    capped(guardrailColumns, changes.guardrails),
  ];
}
