import type { GuardrailChange } from '../guardrails/diff.ts';
import { formatTime } from '../input/dates.ts';
import { describeRules, joinPresent } from '../rbac/describe.ts';
import type { GrantChange } from '../rbac/diff.ts';
import type { InBetween, SideChanges } from '../records/stored-changes.ts';
import type { Transient } from '../timeline/transient.ts';

/** What a reader needs to know of a change beyond its subject, role and scope. */
export function describeChange({ gained = [], lost = [], redundant }: Partial<GrantChange>): string {
  const sentences = [
    gained.length > 0 && `gained ${describeRules(gained)}`,
    lost.length > 0 && `lost ${describeRules(lost)}`,
    redundant && 'gives no access that it lacked',
  ];
  return joinPresent(sentences, '. ');
}

/** `when` formats an instant. */
export function describeTransient(
  grant: Pick<Transient, 'gained' | 'firstSeen' | 'goneBy'>,
  when: (instant: string) => string,
): string {
  const seen = `first seen ${when(grant.firstSeen)}${grant.goneBy ? `, gone by ${when(grant.goneBy)}` : ''}`;
  return joinPresent([describeChange(grant), seen]);
}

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
