import { hash } from 'node:crypto';
import { InputError } from '../input/errors.ts';
import { literally } from '../input/pattern.ts';
import { sortedSet } from '../rbac/collections.ts';
import { formatCount } from '../rbac/describe.ts';
import { approvalRules, exceptionProblems } from './approval.ts';
import type { Policy } from './policy.ts';
import type { Exception } from './register.ts';
import type { ExceptionStatus, TriagedFinding } from './triage.ts';

/** What the people involved decide. The rest of an entry comes from the findings. */
export interface Approval {
  owner?: string;
  approvers: string[];
  approved: string;
  expires: string;
  reason?: string;
  ticket?: string;
}

type ExceptionScope = Pick<Exception, 'subject' | 'clusters' | 'namespaces' | 'checks'>;

/** Joins scopes that differ in just this field, so that the result names no finding that the parts did not. */
function joinOn(field: 'clusters' | 'namespaces' | 'checks', scopes: ExceptionScope[]): ExceptionScope[] {
  const alike = Map.groupBy(scopes, (each) =>
    JSON.stringify([{ ...each, [field]: null }, each.namespaces.length === 0]),
  );
  return [...alike.values()].map((same) => ({ ...same[0], [field]: sortedSet(same.flatMap((scope) => scope[field])) }));
}

function validated(entries: Exception[], policy: Policy): Exception[] {
  const rules = approvalRules(policy);
  for (const entry of entries) {
    const [problem] = exceptionProblems(entry, policy.exceptions, rules);
    if (problem) throw new InputError(`The entry for ${entry.subject} would be invalid: ${problem}.`);
  }
  return entries;
}

/** The fewest entries that name exactly these findings. Clusters are listed, so a future one is not approved unseen. */
export function draftEntries(findings: TriagedFinding[], approval: Approval, policy: Policy): Exception[] {
  const single = findings.map(({ finding, cluster }) => ({
    subject: literally(finding.subject),
    clusters: [literally(cluster.name)],
    namespaces: finding.namespace === null ? [] : [literally(finding.namespace)],
    checks: [finding.check],
  }));
  const entries = joinOn('clusters', joinOn('namespaces', joinOn('checks', single))).map((scope) => ({
    ...scope,
    ...approval,
    id: `EX-${hash('sha256', JSON.stringify([scope, approval])).slice(0, 8)}`,
    line: 0,
    owner: approval.owner ?? '',
    reason: approval.reason ?? `Accepted access of ${scope.subject}`,
    ticket: approval.ticket ?? '',
    problems: [],
  }));
  return validated(entries, policy);
}

/** The same entries under a new approval. That also covers what has widened, so the reason says so. */
export function renewEntries(register: ExceptionStatus[], approval: Approval, policy: Policy): Exception[] {
  const entries = register.map((entry): Exception => {
    const wider =
      entry.widened > 0
        ? ` (now also wider access in ${formatCount(entry.widened, 'finding')} than approved on ${entry.approved})`
        : '';
    const { owner = entry.owner, reason = entry.reason, ticket = entry.ticket } = approval;
    return { ...entry, ...approval, owner, reason: reason + wider, ticket };
  });
  return validated(entries, policy);
}
