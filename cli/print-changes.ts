import { formatTime } from '../shared/input/dates.ts';
import { describeChange, describeTransient } from '../shared/queries/describe-changes.ts';
import { describeBinding } from '../shared/queries/finding-record.ts';
import { describeGuardrailChange, describeGuardrailObject } from '../shared/queries/guardrail-changes.ts';
import { describeExpiryChange } from '../shared/queries/temporary-record.ts';
import { describeScope, formatCount, formatList } from '../shared/rbac/describe.ts';
import type { ClusterChanges } from '../shared/timeline/cluster-changes.ts';
import { indented, table } from './table.ts';
import type { Terminal } from './terminal.ts';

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
  const totals = [
    `${added} added, ${removed} removed, ${changed} changed, ${kept} kept${between}`,
    ...(guardrails.length > 0 ? [formatCount(guardrails.length, 'guardrail change')] : []),
    ...(expiries.length > 0 ? [formatCount(expiries.length, 'moved expiry', 'moved expiries')] : []),
    ...(members.length > 0 ? [formatCount(members.length, 'change of group members', 'changes of group members')] : []),
  ].join('; ');
  const start = `${changes.firstRead ? 'first read ' : ''}${formatTime(from, zone)}`;
  return `${cluster}${changes.retired ? ', until it was retired' : ''}: ${totals} (${start} to ${formatTime(to, zone)})${status === 'unreadable' ? `. Since then ${state}` : ''}`;
}

function grantRows(changes: ClusterChanges, zone: string): string[][] {
  const transient = (changes.transient ?? []).map((grant) => ({
    ...grant,
    change: 'transient',
    detail: describeTransient(grant, (instant) => formatTime(instant, zone)),
  }));
  const grants = [
    ...changes.grants.map((grant) => ({ ...grant, detail: describeChange(grant) })),
    ...changes.expiries.map((moved) => ({ ...moved, change: 'expiry', detail: describeExpiryChange(moved, zone) })),
    ...transient,
  ];
  return grants.map(({ change, subject, role, namespace, via, detail }) => {
    const bindings = formatList(via.map(describeBinding), 3);
    return [change, subject, role, describeScope(namespace), bindings, detail];
  });
}

function guardrailRows({ guardrails }: ClusterChanges, zone: string): string[][] {
  return guardrails.map((each) => [
    each.weakened ? 'weakened' : each.change,
    describeGuardrailObject(each),
    describeScope(each.namespace),
    describeGuardrailChange(each, zone),
  ]);
}

/** `most` caps the rows of each table, for commands whose main job is something else. */
export function printChanges(
  terminal: Terminal,
  changes: ClusterChanges,
  zone: string,
  most = Number.POSITIVE_INFINITY,
): void {
  const { columns } = terminal;
  const capped = (header: string[], rows: string[][]): string[] => {
    const more = rows.length > most ? [`  and ${rows.length - most} more. See \`rbac-ledger diff\`.`] : [];
    return rows.length > 0 ? [...table(header, rows.slice(0, most), columns, 2), ...more, ''] : [];
  };
  const memberRows = changes.members.map(({ change, subject, group, seenAt }) => [
    change,
    subject,
    group,
    seenAt ? `seen ${formatTime(seenAt, zone)}, and gone again` : '',
  ]);
  terminal.print(
    indented(headline(changes, zone), 0, columns),
    capped(['CHANGE', 'SUBJECT', 'ROLE', 'SCOPE', 'BINDING', 'DETAIL'], grantRows(changes, zone)),
    capped(['CHANGE', 'SUBJECT', 'GROUP', 'DETAIL'], memberRows),
    capped(['CHANGE', 'GUARDRAIL', 'SCOPE', 'DETAIL'], guardrailRows(changes, zone)),
  );
}
