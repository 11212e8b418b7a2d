import { ANNOTATIONS } from '../shared/guardrails/expiry.ts';
import { formatTime } from '../shared/input/dates.ts';
import { describeScope, formatCount, formatList } from '../shared/rbac/describe.ts';
import { bindingName } from '../shared/rbac/snapshot.ts';
import type { ClusterReclaim } from '../shared/reclaim/reclaim.ts';
import { indented, table } from './table.ts';
import { EXIT, type Terminal } from './terminal.ts';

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

export function printReclaim(terminal: Terminal, result: ClusterReclaim, zone: string): void {
  const rows = result.bindings.map(({ binding, expires, outcome, reason }) => [
    outcome,
    bindingName(binding),
    describeScope(binding.namespace),
    binding.role,
    formatList(binding.subjects, 3),
    expires ? formatTime(expires, zone) : 'unreadable',
    reason ?? '',
  ]);
  const header = ['OUTCOME', 'BINDING', 'SCOPE', 'ROLE', 'SUBJECTS', 'EXPIRED', 'WHY'];
  terminal.print(
    indented(headline(result), 0, terminal.columns),
    rows.length > 0 ? [...table(header, rows, terminal.columns, 2), ''] : [],
  );
}

export function noteTrouble(terminal: Terminal, { cluster, status, reason, bindings }: ClusterReclaim): void {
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
