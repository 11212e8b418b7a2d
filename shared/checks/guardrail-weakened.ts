import { type Weakening, weakeningsIn } from '../guardrails/weakenings.ts';
import type { Subject } from '../rbac/subject.ts';
import type { Check, Hit } from './check.ts';

/** Nobody holds a guardrail, so its finding has a made-up subject, by which the register can name it. */
function toHit({ guardrail, namespace, lost, description }: Weakening): Hit {
  const subject: Subject = `group:guardrail:${guardrail}`;
  const isPolicy = guardrail.includes('/');
  const role = `Guardrail/${isPolicy ? 'kyverno' : guardrail}`;
  const via = [{ role, binding: isPolicy ? guardrail : `Namespace/${namespace}` }];
  const grants = [{ subject, role, namespace, rules: [], bindings: [], via }];
  return { subject, namespace, grants, extent: lost, detail: description };
}

// It needs no `uses`: GuardrailMemory already keeps a loss open while the part that showed it is not collected.
export const GUARDRAIL_WEAKENED: Check = {
  id: 'guardrail-weakened',
  title: 'A safeguard was weakened',
  severity: 'high',
  consequence: 'The cluster now lets through something that it used to stop, so the same access can do more harm.',
  fix: 'Put the guardrail back as it was, or record an exception. `rbac-ledger guardrails` shows what is left.',
  run: ({ memory }) => weakeningsIn(memory).map(toHit),
};
