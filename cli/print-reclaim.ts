import { ANNOTATIONS } from '../shared/guardrails/expiry.ts';
import { formatTime } from '../shared/input/dates.ts';
import { describeScope, formatCount, formatList } from '../shared/rbac/describe.ts';
import { bindingName } from '../shared/rbac/snapshot.ts';
import type { ClusterReclaim, Reclaimed } from '../shared/reclaim/reclaim.ts';
import { type Column, fieldColumns } from '../shared/tables/columns.ts';
import { table, wrapText } from './table.ts';
import { EXIT, type Lines, type Terminal } from './terminal.ts';

function headline({ cluster, status, reason, entry, bindings }: ClusterReclaim): string {
  if (status !== 'read') return `${cluster}: ${status === 'unreadable' ? 'UNREADABLE' : 'skipped'}. ${reason}`;
  if (bindings.length === 0) return `${cluster}: no binding is past its ${ANNOTATIONS.expires}.`;
  const count = (wanted: string): number => bindings.filter(({ outcome }) => outcome === wanted).length;
  if (entry !== null) {
    const undo = count('deleted') > 0 ? ` To put them back: rbac-ledger reclaim --restore ${entry}` : '';
    return `${cluster}: deleted ${count('deleted')} of ${formatCount(bindings.length, 'binding')}.${undo}`;
  }
  return `${cluster}: ${formatCount(count('expired'), 'binding')} to delete${count('expired') > 0 ? ' with --apply' : ''}, ${count('spared')} spared.`;
}

export function reclaimLines(result: ClusterReclaim, zone: string): Lines {
  const columns: Column<Reclaimed>[] = [
    ...fieldColumns('outcome'),
    ['binding', ({ binding }) => bindingName(binding)],
    ['scope', ({ binding }) => describeScope(binding.namespace)],
    ['role', ({ binding }) => binding.role],
    ['subjects', ({ binding }) => formatList(binding.subjects, 3)],
    ['expired', ({ expires }) => (expires ? formatTime(expires, zone) : 'unreadable')],
    ['why', ({ reason }) => reason],
  ];
  return [wrapText(headline(result)), result.bindings.length > 0 && [table(columns, result.bindings, 2), '']];
}

export function noteFailures(terminal: Terminal, { cluster, status, reason, bindings }: ClusterReclaim): void {
  const errors = status === 'unreadable' ? [`${cluster} is unreadable: ${reason}`] : [];
  for (const { binding, managedBy, outcome, reason } of bindings) {
    const which = `${bindingName(binding)} (${cluster}, ${describeScope(binding.namespace)})`;
    if (outcome === 'failed') errors.push(`${which} was not removed: ${reason}`);
    if (managedBy)
      terminal.note(`warning: ${managedBy} manages ${which}, and would put it back. Remove it from its source too.`);
  }
  for (const error of errors) terminal.note(`error: ${error}`);
  if (errors.length > 0) terminal.exitCode = EXIT.incomplete;
}
