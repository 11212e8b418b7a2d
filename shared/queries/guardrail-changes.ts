import type { GuardrailChange } from '../guardrails/diff.ts';
import { formatTime } from '../input/dates.ts';
import type { InBetween } from '../records/stored-changes.ts';

export function describeGuardrailObject({ kind, name }: GuardrailChange): string {
  return kind === 'PodSecurity' ? 'Pod Security' : `${kind}/${name}`;
}

function describeStates({ before, after }: GuardrailChange): string {
  if (before === null) return after ?? '';
  if (after === null) return `removed; was ${before}`;
  return before === after ? `edited; still ${after}` : `was ${before}; now ${after}`;
}

export function describeGuardrailChange(change: GuardrailChange & InBetween, zone: string): string {
  return `${describeStates(change)}${change.seenAt ? ` (seen in between, ${formatTime(change.seenAt, zone)})` : ''}`;
}
