import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { diffExpiries } from '../../shared/guardrails/expiry-diff.ts';
import { diffAccess } from '../../shared/rbac/diff.ts';
import { buildAccess } from '../../shared/rbac/grants.ts';
import { narrowedToChanges } from '../../shared/rbac/narrowing.ts';
import { rule } from '../../shared/rbac/rules.ts';

const oneOf = fc.constantFrom;
const namespace = oneOf(null, 'a', 'b', 'c');
const role = fc.record({
  name: oneOf('x', 'y'),
  namespace,
  rules: fc.subarray([rule(['get'], '', 'pods'), rule(['get', 'list'], '', 'pods'), rule(['get'], '', 'secrets')]),
});
const binding = fc.record({
  name: oneOf('p', 'q', 'r'),
  namespace,
  role: oneOf('ClusterRole/x', 'ClusterRole/y', 'Role/x'),
  subjects: fc.subarray(['group:sre', 'group:system:authenticated', 'group:system:masters', 'user:ana']),
  created: oneOf('2027-01-01T00:00:00Z', '2027-01-02T00:00:00Z'),
  labels: oneOf(undefined, undefined, { 'cleanup.kyverno.io/ttl': '1d' }),
  annotations: oneOf(undefined, undefined, { 'rbac-ledger.io/expires': '2027-02-01' }),
});
const awsAuth = oneOf([], ['sre'], ['system:{{SessionName}}']).map((groups) => [
  { arn: 'arn:aws:iam::111122223333:role/ops', username: 'ops', groups, policies: [] },
]);

/** Of two objects in one place, the later stands. */
const placed = (objects) => [...new Map(objects.map((each) => [`${each.namespace}/${each.name}`, each])).values()];
const edits = (item) => fc.record({ at: fc.nat(6), other: item, field: fc.nat(7) });

/** Gives one object one field of another. Past the last field it is dropped, and past the last object the other is added. */
function edited(objects, { at, other, field }) {
  const key = Object.keys(other)[field];
  if (at >= objects.length) return placed([...objects, other]);
  return placed(key ? objects.with(at, { ...objects[at], [key]: other[key] }) : objects.toSpliced(at, 1));
}

function changesIn(snapshots) {
  const [before, after] = snapshots.map(buildAccess);
  return [diffAccess(before, after).grants, diffExpiries(before, after)];
}

test('leaving out the namespaces that did not change leaves the same changes', async () => {
  const pair = fc.record({
    roles: fc.array(role, { minLength: 3 }).map(placed),
    bindings: fc.array(binding, { minLength: 3 }).map(placed),
    roleEdits: fc.option(edits(role), { freq: 2 }),
    bindingEdits: edits(binding),
    awsAuth,
    laterAwsAuth: fc.option(awsAuth, { freq: 2 }),
  });
  await fc.assert(
    fc.property(pair, ({ roles, bindings, roleEdits, bindingEdits, awsAuth, laterAwsAuth }) => {
      const before = { rbac: { roles, bindings }, awsAuth };
      const rbac = { roles: roleEdits ? edited(roles, roleEdits) : roles, bindings: edited(bindings, bindingEdits) };
      const after = { rbac, awsAuth: laterAwsAuth ?? awsAuth };
      expect(changesIn(narrowedToChanges(before, after))).toEqual(changesIn([before, after]));
    }),
    { numRuns: 5000 },
  );
});
