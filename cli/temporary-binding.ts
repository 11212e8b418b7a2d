import { type Command, Option } from 'commander';
import { DateTime } from 'luxon';
import { toYaml } from '../shared/documents/yaml.ts';
import { ANNOTATIONS } from '../shared/guardrails/expiry.ts';
import { parseInstant, parseSpan, SPAN } from '../shared/input/dates.ts';
import { InputError } from '../shared/input/errors.ts';
import { bindingManifest } from '../shared/rbac/manifests.ts';
import type { Binding } from '../shared/rbac/snapshot.ts';
import type { Terminal } from './terminal.ts';

export interface ExpiryOptions {
  for?: string;
  until?: string;
}

export function withExpiry(command: Command): Command {
  return command
    .addOption(new Option('--for <span>', 'how long it lasts, such as 90m, 8h or 3d').conflicts('until'))
    .option('--until <when>', 'when it ends: a timestamp, or a date, which lasts to its end');
}

export function expiryFrom({ for: length, until }: ExpiryOptions, zone: string, now: Date): Date | undefined {
  if (until === undefined && length === undefined) return undefined;
  if (SPAN.test(until ?? '')) throw new InputError(`For a length of time, write --for ${until}.`);
  const after = (span = ''): Date => DateTime.fromJSDate(now, { zone }).plus(parseSpan(span)).toJSDate();
  const end = until === undefined ? after(length) : parseInstant(until, 'end', zone, now);
  if (!(end.getUTCFullYear() <= 9999)) throw new InputError('The expiry is too far away. Give an earlier one.');
  return end;
}

export function expiring(binding: Binding, expires: Date): Binding {
  const toTheSecond = expires.toISOString().replace(/\.\d+/, '');
  return { ...binding, annotations: { ...binding.annotations, [ANNOTATIONS.expires]: toTheSecond } };
}

export function printBindings(terminal: Terminal, bindings: Binding[]): void {
  const items = bindings.map(bindingManifest);
  if (terminal.wantsJson) terminal.json(items.length === 1 ? items[0] : { apiVersion: 'v1', kind: 'List', items });
  else terminal.stdout(items.map((item) => `---\n${toYaml(item, { lineWidth: -1 })}`).join(''));
}
