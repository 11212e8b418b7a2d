import { isNamedBy } from '../../guardrails/kyverno.ts';
import { compareText, sortedSet } from '../../rbac/collections.ts';
import { type PolicyFailures, type PolicyReports, partItems } from '../../rbac/guardrail-parts.ts';
import type { Snapshot } from '../../rbac/snapshot.ts';
import { type JsonObject, objectAt, objectsAt, textAt, validate } from '../fields.ts';
import { shortMessage } from './kyverno-rules.ts';
import type { Item, Kind, PartReader } from './part.ts';

const KINDS: Kind[] = [
  { kind: 'PolicyReport', group: 'wgpolicyk8s.io', plural: 'policyreports', namespaced: true },
  { kind: 'ClusterPolicyReport', group: 'wgpolicyk8s.io', plural: 'clusterpolicyreports', namespaced: false },
  { kind: 'Report', group: 'openreports.io', plural: 'reports', namespaced: true },
  { kind: 'ClusterReport', group: 'openreports.io', plural: 'clusterreports', namespaced: false },
];

const FAILING_OUTCOMES = ['fail', 'warn', 'error'] as const;
const UNLISTED = '(not listed in its report)';
const MAX_RULES = 10;

/** An object's name changes with every rollout, and would make the part change too. */
function withoutObjectName(message: string, name: string): string {
  return name === '' ? message : message.replace(/[\w.-]*\w/g, (word) => (word === name ? 'NAME' : word));
}

function parseFailure(result: JsonObject, subject: JsonObject, home: string | null): PolicyFailures {
  const name = textAt(subject.name, "a resource's name");
  const namespace = subject.kind === 'Namespace' ? name : textAt(subject.namespace, "a resource's namespace");
  const outcome = result.result ?? result.status;
  // Only Kyverno's own failure messages are kept. Errors and other engines' messages may quote a credential.
  const isPlain = outcome !== 'error' && /^(kyverno|$)/i.test(textAt(result.source, 'source'));
  const message = isPlain ? shortMessage(withoutObjectName(textAt(result.message, 'message'), name)) : '';
  const rule = textAt(result.rule, 'rule').replace(/^autogen-(cronjob-)?/, '');
  return {
    policy: textAt(result.policy, 'policy'),
    namespace: namespace || home,
    fail: Number(outcome === 'fail'),
    warn: Number(outcome === 'warn'),
    error: Number(outcome === 'error'),
    rules: [{ rule, message }],
  };
}

function reduce({ namespace, body }: Item): PolicyReports {
  const results = objectsAt(body.results, 'results');
  const failures = results.flatMap((result) => {
    if (!FAILING_OUTCOMES.some((outcome) => outcome === (result.result ?? result.status))) return [];
    const resources = objectsAt(result.resources, 'resources');
    const subjects = resources.length > 0 ? resources : [objectAt(body.scope, 'scope')];
    return subjects.map((subject) => parseFailure({ source: body.source, ...result }, subject, namespace));
  });
  // A report may be limited to some of its results, and its summary then counts more than it lists.
  const summary = objectAt(body.summary, 'summary');
  const [fail = 0, warn = 0, error = 0] = FAILING_OUTCOMES.map((outcome) => {
    const counted = summary[outcome] ?? 0;
    validate(typeof counted === 'number', `summary.${outcome} must be a number`);
    return Math.max(0, counted - countOutcome(failures, outcome));
  });
  if (fail + warn + error > 0) failures.push({ policy: UNLISTED, namespace, fail, warn, error, rules: [] });
  const named = results.map(({ policy }) => textAt(policy, 'policy'));
  return { reported: [...new Set([...named, ...failures.map(({ policy }) => policy)])], failures };
}

function countOutcome(failures: PolicyFailures[], outcome: (typeof FAILING_OUTCOMES)[number]): number {
  return failures.reduce((sum, each) => sum + each[outcome], 0);
}

function mergeFailures(same: [PolicyFailures, ...PolicyFailures[]]): PolicyFailures {
  const all = same
    .flatMap(({ rules }) => rules)
    .sort((a, b) => compareText(a.rule, b.rule) || compareText(a.message, b.message));
  // A rule keeps the message that sorts last, so that the part does not depend on the order of the reports.
  const rules = [...new Map(all.map((each) => [each.rule, each])).values()].slice(0, MAX_RULES);
  return {
    ...same[0],
    fail: countOutcome(same, 'fail'),
    warn: countOutcome(same, 'warn'),
    error: countOutcome(same, 'error'),
    rules,
  };
}

export const POLICY_REPORTS: PartReader<'policyReports', PolicyReports> = {
  part: 'policyReports',
  kinds: KINDS,
  addOn: true,
  reduce,
  assemble(reports) {
    const failures = reports.flatMap((report) => report.failures);
    const groups = Map.groupBy(failures, ({ namespace, policy }) => `${namespace ?? ''}/${policy}`);
    return {
      reported: sortedSet(reports.flatMap(({ reported }) => reported)),
      failures: [...groups].sort(([a], [b]) => compareText(a, b)).map(([, same]) => mergeFailures(same)),
    };
  },
};

/**
 * A policy's message can quote the object that failed it, its environment included, and evidence cannot be deleted.
 * So a report's messages are dropped for a policy that does so, and for all when the policies could not be read.
 */
export function withoutSensitiveMessages(
  reports: PolicyReports,
  policies: Snapshot['kyvernoPolicies'],
  unreadable: boolean,
): PolicyReports {
  const quoting = partItems(policies).filter(({ rules }) => rules.some(({ quotes }) => quotes));
  const failures = reports.failures.map((each) =>
    unreadable || quoting.some((policy) => isNamedBy(policy, each.policy, each.namespace))
      ? { ...each, rules: each.rules.map(({ rule }) => ({ rule, message: '' })) }
      : each,
  );
  return { ...reports, failures };
}
