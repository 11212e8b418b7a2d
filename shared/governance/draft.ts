import { hash } from 'node:crypto';
import { InputError } from '../input/errors.ts';
import { literally } from '../input/pattern.ts';
import { groupBy, sortedSet } from '../rbac/collections.ts';
import { formatCount } from '../rbac/describe.ts';
import { approvalRules, exceptionProblems } from './approval.ts';
import type { Policy } from './policy.ts';
import type { Exception } from './register.ts';
import type { ExceptionStatus, TriagedFinding } from './triage.ts';

/** What the people involved decide. The rest of an entry comes from the findings. */
export interface Terms {
  owner?: string;
  approvers: string[];
  approved: string;
  expires: string;
  reason?: string;
  ticket?: string;
}

type Span = Pick<Exception, 'subject' | 'clusters' | 'namespaces' | 'checks'>;

/** Joins spans that differ in just this field, so that the result names no finding that the parts did not. */
function joinOn(field: 'clusters' | 'namespaces' | 'checks', spans: Span[]): Span[] {
  const alike = groupBy(spans, (span) => JSON.stringify([{ ...span, [field]: null }, span.namespaces.length === 0]));
  return [...alike.values()].map((same) => ({ ...same[0], [field]: sortedSet(same.flatMap((span) => span[field])) }));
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
export function draftEntries(findings: TriagedFinding[], terms: Terms, policy: Policy): Exception[] {
  const single = findings.map(({ finding, cluster }) => ({
    subject: literally(finding.subject),
    clusters: [literally(cluster.name)],
    namespaces: finding.namespace === null ? [] : [literally(finding.namespace)],
    checks: [finding.check],
  }));
  const entries = joinOn('clusters', joinOn('namespaces', joinOn('checks', single))).map((span) => ({
    ...span,
    ...terms,
    id: `EX-${hash('sha256', JSON.stringify([span, terms])).slice(0, 8)}`,
    line: 0,
    owner: terms.owner ?? '',
    reason: terms.reason ?? `Accepted access of ${span.subject}`,
    ticket: terms.ticket ?? '',
    problems: [],
  }));
  return validated(entries, policy);
}

/** The same entries under a new approval. That also covers what has widened, so the reason says so. */
export function renewEntries(standings: ExceptionStatus[], terms: Terms, policy: Policy): Exception[] {
  const entries = standings.map((entry): Exception => {
    const wider =
      entry.widened > 0
        ? ` (now also wider access in ${formatCount(entry.widened, 'finding')} than approved on ${entry.approved})`
        : '';
    const { owner = entry.owner, reason = entry.reason, ticket = entry.ticket } = terms;
    return { ...entry, ...terms, owner, reason: reason + wider, ticket };
  });
  return validated(entries, policy);
}
