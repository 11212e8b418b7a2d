import { timeOf } from '../shared/input/dates.ts';
import { describeScope, listOf } from '../shared/rbac/describe.ts';
import { type ClusterChanges, describeChange } from '../shared/report/changes.ts';
import { indented, table } from './table.ts';
import type { Terminal } from './terminal.ts';

function headline({ cluster, status, counts, from, to, reason, transient = [] }: ClusterChanges, zone: string): string {
  if (status === 'baseline')
    return `${cluster}: baseline of ${counts.kept} grants. The next snapshot is compared with it.`;
  const state =
    status === 'unreadable'
      ? `UNREADABLE, so nothing counts as removed. ${reason}`
      : `not in this run. ${reason ?? ''}`;
  if (!from || !to) return `${cluster}: ${state}`.trim();
  const { added, removed, changed, kept } = counts;
  const between = transient.length > 0 ? `, ${transient.length} transient` : '';
  const totals = `${added} added, ${removed} removed, ${changed} changed, ${kept} kept${between}`;
  return `${cluster}: ${totals} (${timeOf(from, zone)} to ${timeOf(to, zone)})${status === 'unreadable' ? `. Since then ${state}` : ''}`;
}

/** `most` caps the rows, for commands whose main job is something else. */
export function printChanges(
  terminal: Terminal,
  changes: ClusterChanges,
  zone: string,
  most = Number.POSITIVE_INFINITY,
): void {
  const { columns } = terminal;
  const transient = (changes.transient ?? []).map((grant) => {
    const until = grant.goneBy ? `, gone by ${timeOf(grant.goneBy, zone)}` : '';
    return { ...grant, change: 'transient', detail: `seen ${timeOf(grant.firstSeen, zone)}${until}` };
  });
  const grants = [...changes.grants.map((grant) => ({ ...grant, detail: describeChange(grant) })), ...transient];
  const rows = grants.slice(0, most).map(({ change, subject, role, namespace, via, detail }) => {
    const bindings = listOf(
      via.map(({ binding, through }) => (through ? `${binding} as ${through}` : binding)),
      3,
    );
    return [change, subject, role, describeScope(namespace), bindings, detail];
  });
  terminal.print(
    indented(headline(changes, zone), 0, columns),
    rows.length > 0 ? table(['CHANGE', 'SUBJECT', 'ROLE', 'SCOPE', 'BINDING', 'DETAIL'], rows, columns, 2) : [],
    grants.length > most ? [`  and ${grants.length - most} more. See \`rbac-ledger diff\`.`] : [],
    rows.length > 0 ? [''] : [],
  );
}
