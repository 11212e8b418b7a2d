import { hash } from 'node:crypto';
import { MAX_DEPTH, nestsTooDeep } from '../../input/json.ts';
import { compareText, sortedSet } from '../../rbac/collections.ts';
import type { Action, PolicyRule, Reach } from '../../rbac/guardrail-parts.ts';
import { canonical, demand, type Fields, fieldsAt, isFields, mappingsAt, textAt, textsAt } from '../fields.ts';
import { reachOf } from './selectors.ts';

const LONGEST_MESSAGE = 300;

export function shortMessage(text: string): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > LONGEST_MESSAGE ? `${[...line].slice(0, LONGEST_MESSAGE).join('')}…` : line;
}

/** A rule's body may hold a credential, such as a key or a header of an API call, so only its hash is kept. */
export function contentDigest(content: unknown): string {
  demand(!nestsTooDeep(content), `a rule nests more than ${MAX_DEPTH} deep`);
  const inOrder = (_: string, value: unknown): unknown =>
    isFields(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b))) : value;
  return hash('sha256', JSON.stringify(content, inOrder)).slice(0, 16);
}

function actionOf(value: unknown): Action | undefined {
  const text = textAt(value, 'a failure action').toLowerCase();
  return text === 'enforce' ? 'Enforce' : text === 'audit' ? 'Audit' : undefined;
}

function overridesAt(value: unknown): NonNullable<PolicyRule['overrides']> {
  return mappingsAt(value, 'the overrides of a failure action').flatMap((raw) => {
    const action = actionOf(raw.action);
    return action && (raw.namespaces || raw.namespaceSelector)
      ? { ...reachOf(raw.namespaces, raw.namespaceSelector), action }
      : [];
  });
}

interface Filter {
  reach: Reach;
  kinds: string[];
  /** It also picks by something else, such as an object's name or the caller. */
  narrower: boolean;
}

/** The alternatives of a `match` or `exclude` block. The filters under `all` make one. */
export function filtersOf(block: unknown): Filter[] {
  const { any, all, ...bare } = fieldsAt(block, 'match or exclude');
  const given = [...mappingsAt(any, 'any').map((each) => [each]), mappingsAt(all, 'all')];
 const alternatives = given.filter((filters) => filters.length > 0);
  if (alternatives.length === 0 && Object.keys(bare).length > 0) alternatives.push([bare]);
  return alternatives.map((filters) => {
    const flattened = filters.map(({ resources, ...caller }) => ({ ...fieldsAt(resources, 'resources'), ...caller }));
 const merged: Fields = Object.assign({}, ...flattened);
 const { kinds, namespaces, namespaceSelector, operations: _, ...rest } = merged;
    return {
      reach: reachOf(namespaces, namespaceSelector),
      kinds: textsAt(kinds, 'kinds'),
      narrower: Object.keys(rest).length > 0,
    };
  });
}

export function matchedNamespaces(filters: Filter[]): Reach[] {
  return filters.length > 0 ? canonical(filters.map(({ reach }) => reach)) : [{}];
}

/** Only an exclusion that takes a whole namespace out of the rule counts as one. */
function exclusionsOf(block: unknown, kinds: string[]): Reach[] {
  const whole = filtersOf(block).filter((filter) => {
    const allKinds = filter.kinds.length === 0 || kinds.every((kind) => filter.kinds.includes(kind));
    return allKinds && !filter.narrower && Object.keys(filter.reach).length > 0;
  });
  return canonical(whole.map(({ reach }) => reach));
}

/** A rule of a ClusterPolicy or Policy. Precedence: its overrides, its action, the policy's overrides and action. */
export function classicRule(raw: Fields, spec: Fields): PolicyRule {
  const { name, validate, verifyImages, skipBackgroundRequests: _, ...rest } = raw;
  const {
    failureAction,
    failureActionOverrides,
    message,
    allowExistingViolations: __,
    ...demands
  } = fieldsAt(validate, 'validate');
  const images = mappingsAt(verifyImages, 'verifyImages');
  const own = actionOf(failureAction ?? images.find((image) => image.failureAction)?.failureAction);
  const judges = Object.keys(demands).length > 0 || Boolean(message) || images.length > 0;
  const overrides = [
    ...overridesAt(failureActionOverrides),
    ...(own ? [] : overridesAt(spec.validationFailureActionOverrides)),
  ];
  const filters = filtersOf(raw.match);
  const kinds = sortedSet(filters.flatMap((filter) => filter.kinds));
  const exclude = exclusionsOf(raw.exclude, kinds);
  const text = shortMessage(textAt(message, 'validate.message'));
  const expressions = mappingsAt(fieldsAt(demands.cel, 'cel').expressions, 'cel.expressions');
  return {
    name: textAt(name, "a rule's name"),
    action: judges ? (own ?? actionOf(spec.validationFailureAction) ?? 'Audit') : null,
    ...(judges && overrides.length > 0 && { overrides }),
    kinds,
    match: matchedNamespaces(filters),
    ...(exclude.length > 0 && { exclude }),
    ...(text && { message: text }),
    ...((String(message).includes('{{') || expressions.some((each) => each.messageExpression)) && { quotes: true }),
    digest: contentDigest([rest, demands, images.map((image) => ({ ...image, failureAction: undefined }))]),
  };
}

/** A policies.kyverno.io policy has no named rules, so the whole counts as one. Its default action is to deny. */
export function celRule(kind: string, name: string, spec: Fields): PolicyRule {
  const { validationActions, evaluation: _, ...content } = spec;
  const actions = textsAt(validationActions, 'spec.validationActions');
  const constraints = fieldsAt(spec.matchConstraints, 'spec.matchConstraints');
  const validations = mappingsAt(spec.validations, 'spec.validations');
  const message = shortMessage(validations.flatMap((each) => textAt(each.message, 'message') || []).join(' / '));
 const resourceRules = mappingsAt(constraints.resourceRules, 'resourceRules');
  const denies = actions.length === 0 || actions.includes('Deny');
  return {
    name,
    action: kind.includes('Validating') ? (denies ? 'Enforce' : 'Audit') : null,
    kinds: sortedSet(resourceRules.flatMap(({ resources }) => textsAt(resources, 'resources'))),
    ),
    match: [reachOf(undefined, constraints.namespaceSelector)],
    ...(message && message ),
    ...(validations.some((each) => each.messageExpression) && quotes: true ),
    digest: contentDigest(content),
  };
}
