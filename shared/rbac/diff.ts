import { compareText, memo } from './collections.ts';
import { type Access, type Grant, type GrantId, grantKey, grantsInForce, type Via } from './grants.ts';
import { covers, keyOf, subtract } from './rules.ts';
import type { Rule } from './snapshot.ts';
import { implicitGroups } from './subject.ts';

export interface GrantChange extends GrantId {
  change: 'added' | 'removed' | 'changed' | 'kept';
  via: Via[];
  /** The field managers that made its bindings, where the server recorded them. */
  managers?: string[];
  gained?: Rule[];
  lost?: Rule[];
  /** Added, but its subject could already do all that it allows. */
  redundant?: true;
}

export type Counts = Record<GrantChange['change'], number>;

export interface Diff {
  counts: Counts;
  grants: GrantChange[];
}

export function noCounts(): Counts {
  return { added: 0, removed: 0, changed: 0, kept: 0 };
}

export function changeOf(
  change: GrantChange['change'],
  { subject, role, namespace, via, bindings }: Grant,
): GrantChange {
  const managers = [...new Set(bindings.flatMap((binding) => binding.manager ?? []))];
  return { change, subject, role, namespace, via, ...(managers.length > 0 && { managers }) };
}

export function compareGrants(a: GrantId, b: GrantId): number {
  return compareText(a.subject, b.subject) || compareText(a.role, b.role) || compareText(a.namespace, b.namespace);
}

/** Compares by meaning. Kept grants are always counted, and listed only when asked for. */
export function diffAccess(before: Access, after: Access, listKept = false): Diff {
  const counts = noCounts();
  const grants: GrantChange[] = [];
  const record = (change: GrantChange['change'], grant: Grant, more?: Partial<GrantChange>): void => {
    counts[change]++;
    if (change !== 'kept' || listKept) grants.push({ ...changeOf(change, grant), ...more });
  };

  // One role may have 20,000 holders, so rules are compared once for each pair of lists, not for each grant.
  const ids = new Map<string, number>();
  const idOf = (rules: Rule[]): number => memo(ids, keyOf(rules), () => ids.size);
  const edits = new Map<string, { gained: Rule[]; lost: Rule[] }>();
  const covered = new Map<string, boolean>();
  const isRedundant = ({ subject, namespace, rules, doubt }: Grant): boolean => {
    const held = grantsInForce(before, [subject, ...implicitGroups(subject)], namespace).map((grant) => grant.rules);
    return doubt !== 'unknown' && memo(covered, [rules, ...held].map(idOf).join(), () => covers(held.flat(), rules));
  };

  const gone = new Map(before.grants.map((grant) => [grantKey(grant), grant]));
  for (const grant of after.grants) {
    const key = grantKey(grant);
    const old = gone.get(key);
    gone.delete(key);
    if (!old) {
      record('added', grant, isRedundant(grant) ? { redundant: true } : {});
      continue;
    }
    const [was, is] = [idOf(old.rules), idOf(grant.rules)];
    const edit =
      was !== is &&
      memo(edits, `${was},${is}`, () => ({
        gained: subtract(grant.rules, old.rules),
        lost: subtract(old.rules, grant.rules),
      }));
    if (edit && edit.gained.length + edit.lost.length > 0) record('changed', grant, edit);
    else record('kept', grant);
  }
  for (const grant of gone.values()) record('removed', grant);
  return { counts, grants: grants.sort(compareGrants) };
}
