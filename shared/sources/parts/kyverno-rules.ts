import { hash } from 'node:crypto';
import { MAX_DEPTH, nestsTooDeep } from '../../input/json.ts';
import { compareText, sortedSet } from '../../rbac/collections.ts';
import type { FailureAction, NamespaceSelector, PolicyRule } from '../../rbac/guardrail-parts.ts';
import { canonical, isJsonObject, type JsonObject, objectAt, objectsAt, textAt, textsAt, validate } from '../fields.ts';
import { parseNamespaceSelector } from './selectors.ts';

const MAX_MESSAGE_LENGTH = 300;

export function shortMessage(text: string): string {
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > MAX_MESSAGE_LENGTH ? `${[...line].slice(0, MAX_MESSAGE_LENGTH).join('')}…` : line;
}

/** A rule's body may hold a credential, such as a key or a header of an API call, so only its hash is kept. */
export function contentDigest(content: unknown): string {
  validate(!nestsTooDeep(content), `a rule nests more than ${MAX_DEPTH} deep`);
  const inOrder = (_: string, value: unknown): unknown =>
    isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b))) : value;
  return hash('sha256', JSON.stringify(content, inOrder)).slice(0, 16);
}

function parseAction(value: unknown): FailureAction | undefined {
  const text = textAt(value, 'a failure action').toLowerCase();
  return text === 'enforce' ? 'Enforce' : text === 'audit' ? 'Audit' : undefined;
}

function overridesAt(value: unknown): NonNullable<PolicyRule['overrides']> {
  return objectsAt(value, 'the overrides of a failure action').flatMap((raw) => {
    const action = parseAction(raw.action);
    return action && (raw.namespaces || raw.namespaceSelector)
      ? { ...parseNamespaceSelector(raw.namespaces, raw.namespaceSelector), action }
      : [];
  });
}

interface Filter {
  selector: NamespaceSelector;
  kinds: string[];
  /** It also picks by something else, such as an object's name or the caller. */
  narrower: boolean;
}

/** The alternatives of a `match` or `exclude` block. The filters under `all` make one. */
export function parseFilters(block: unknown): Filter[] {
  const { any, all, ...bare } = objectAt(block, 'match or exclude');
  const given = [...objectsAt(any, 'any').map((each) => [each]), objectsAt(all, 'all')];
  const alternatives = given.filter((filters) => filters.length > 0);
  if (alternatives.length === 0 && Object.keys(bare).length > 0) alternatives.push([bare]);
  return alternatives.map((filters) => {
    const flattened = filters.map(({ resources, ...caller }) => ({ ...objectAt(resources, 'resources'), ...caller }));
    const merged: JsonObject = Object.assign({}, ...flattened);
    const { kinds, namespaces, namespaceSelector, operations: _, ...rest } = merged;
    return {
      selector: parseNamespaceSelector(namespaces, namespaceSelector),
      kinds: textsAt(kinds, 'kinds'),
      narrower: Object.keys(rest).length > 0,
    };
  });
}

export function matchedNamespaces(filters: Filter[]): NamespaceSelector[] {
  return filters.length > 0 ? canonical(filters.map(({ selector }) => selector)) : [{}];
}

/** Only an exclusion that takes a whole namespace out of the rule counts as one. */
function parseExclusions(block: unknown, kinds: string[]): NamespaceSelector[] {
  const whole = parseFilters(block).filter((filter) => {
    const allKinds = filter.kinds.length === 0 || kinds.every((kind) => filter.kinds.includes(kind));
    return allKinds && !filter.narrower && Object.keys(filter.selector).length > 0;
  });
  return canonical(whole.map(({ selector }) => selector));
}

/** A rule of a ClusterPolicy or Policy. Precedence: its overrides, its action, the policy's overrides and action. */
export function classicRule(raw: JsonObject, spec: JsonObject): PolicyRule {
  const { name, validate: validation, verifyImages, skipBackgroundRequests: _, ...rest } = raw;
  const {
    failureAction,
    failureActionOverrides,
    message,
    allowExistingViolations: __,
    ...demands
  } = objectAt(validation, 'validate');
  const images = objectsAt(verifyImages, 'verifyImages');
  const own = parseAction(failureAction ?? images.find((image) => image.failureAction)?.failureAction);
  const validates = Object.keys(demands).length > 0 || Boolean(message) || images.length > 0;
  const overrides = [
    ...overridesAt(failureActionOverrides),
    ...(own ? [] : overridesAt(spec.validationFailureActionOverrides)),
  ];
  const filters = parseFilters(raw.match);
  const kinds = sortedSet(filters.flatMap((filter) => filter.kinds));
  const exclude = parseExclusions(raw.exclude, kinds);
  const text = shortMessage(textAt(message, 'validate.message'));
  const expressions = objectsAt(objectAt(demands.cel, 'cel').expressions, 'cel.expressions');
  return {
    name: textAt(name, "a rule's name"),
    action: validates ? (own ?? parseAction(spec.validationFailureAction) ?? 'Audit') : null,
    ...(validates && overrides.length > 0 && { overrides }),
    kinds,
    match: matchedNamespaces(filters),
    ...(exclude.length > 0 && { exclude }),
    ...(text && { message: text }),
    ...((String(message).includes('{{') || expressions.some((each) => each.messageExpression)) && { quotes: true }),
    digest: contentDigest([rest, demands, images.map((image) => ({ ...image, failureAction: undefined }))]),
  };
}

/** A policies.kyverno.io policy has no named rules, so the whole counts as one. Its default action is to deny. */
export function celRule(kind: string, name: string, spec: JsonObject): PolicyRule {
  const { validationActions, evaluation: _, ...content } = spec;
  const actions = textsAt(validationActions, 'spec.validationActions');
  const constraints = objectAt(spec.matchConstraints, 'spec.matchConstraints');
  const validations = objectsAt(spec.validations, 'spec.validations');
  const message = shortMessage(validations.flatMap((each) => textAt(each.message, 'message') || []).join(' / '));
  const resourceRules = objectsAt(constraints.resourceRules, 'resourceRules');
  const denies = actions.length === 0 || actions.includes('Deny');
  return {
    name,
    action: kind.includes('Validating') ? (denies ? 'Enforce' : 'Audit') : null,
    kinds: sortedSet(resourceRules.flatMap(({ resources }) => textsAt(resources, 'resources'))),
    match: [parseNamespaceSelector(undefined, constraints.namespaceSelector)],
    ...(message && { message }),
    ...(validations.some((each) => each.messageExpression) && { quotes: true }),
    digest: contentDigest(content),
  };
}
