import { clusterId } from './world.ts';

// Answers are compared as lists of lines, so that a disagreement reads as what is missing and what is extra.

/** The items of `list` that `others` lacks, counting repeats. */
function minus(list, others) {
  const rest = [...others];
  return list.filter((item) => !rest.includes(item) || !rest.splice(rest.indexOf(item), 1));
}

export const unique = (list) => [...new Set(list)];

/** Collects every disagreement of a history, since the pattern says more than the first one does. */
export function newComparison() {
  const disagreements = [];

  /** The product must give all that is `required`, and only what is `allowed`. */
  function within(what, got, required, allowed) {
    const differences = [
      ...minus(required, got).map((line) => `missing "${line}"`),
      ...minus(got, allowed).map((line) => `extra "${line}"`),
    ];
    if (differences.length > 0) disagreements.push(`${what}: ${differences.join(', ')}`);
  }

  return {
    disagreements,
    within,
    same: (what, got, expected) => within(what, got, expected, expected),
    /** For what the rules leave open: the product's answer must lie between two readings of them. */
    between(what, got, [one, other]) {
      within(what, got, minus(one, minus(one, other)), [...one, ...minus(other, one)]);
    },
    holds(what, condition) {
      if (!condition) disagreements.push(what);
    },
  };
}

// These take a row of the model or of the product.

export const roleName = (role) => role.replace('ClusterRole/', '');

export const grantLine = ({ cluster, subject, role, namespace, scope }) =>
  `${clusterId(cluster)} ${subject} ${roleName(role)} ${namespace || scope || 'cluster-wide'}`;

export function findingLine({ cluster, check, subject, namespace, severity, status }) {
  const openOrNot = ['fix-now', 'fix-by', 'note'].includes(status) ? 'open' : status;
  return `${clusterId(cluster)} ${check} ${subject} ${namespace || 'cluster-wide'} ${severity} ${openOrNot}`;
}

export const caseLine = ({ subject, role }) => `${subject} ${roleName(role)}`;
export const entryLine = ({ id, state }) => `${id} ${state}`;
