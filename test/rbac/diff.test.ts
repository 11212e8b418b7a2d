import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { authorize } from '../../shared/rbac/authorizer.ts';
import { diffAccess } from '../../shared/rbac/diff.ts';
import { buildAccess } from '../../shared/rbac/grants.ts';
import { allows, intersect, rule, rulesOutline, subtract } from '../../shared/rbac/rules.ts';

const some = (...values) => fc.uniqueArray(fc.constantFrom(...values), { minLength: 1, maxLength: 3 });
const verbs = some('get', 'list', 'create', '*');
const anyRule = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record(
      {
        verbs,
        apiGroups: some('', 'apps', '*'),
        resources: some('pods', 'pods/exec', '*/exec', 'pods/*', 'secrets', '*'),
        resourceNames: some('a', 'b', '*', ''),
      },
      { requiredKeys: ['verbs', 'apiGroups', 'resources'] },
    ),
  },
  { weight: 1, arbitrary: fc.record({ verbs, nonResourceURLs: some('/logs', '/logs/*', '/log*', '*') }) },
);
const anyRules = fc.array(anyRule, { maxLength: 4 });
const SUBJECTS = ['user:ana', 'group:sre', 'serviceaccount:a/web'];
const anyBinding = fc.record({
  name: fc.uuid(),
  namespace: fc.constantFrom(null, 'a', 'b'),
  role: fc.constantFrom('ClusterRole/0', 'ClusterRole/1', 'ClusterRole/2'),
  subjects: fc.subarray(SUBJECTS),
});
const anyRbac = fc.record({
  roles: fc
    .array(anyRules, { maxLength: 3 })
    .map((all) => all.map((rules, index) => ({ name: String(index), namespace: null, rules }))),
  bindings: fc.array(anyBinding, { maxLength: 5 }),
});

// One request of each kind that the rules above can tell apart: `other` stands for every value that they do not name.
const REQUESTS = ['get', 'list', 'create', 'other'].flatMap((verb) => [
  ...['/logs', '/logs/x', '/logx', '/other'].map((path) => ({ verb, path })),
  ...['', 'apps', 'other'].flatMap((group) =>
    ['pods', 'pods/exec', 'other/exec', 'pods/*', 'secrets', 'other'].flatMap((resource) =>
      ['a', 'b', '*', '', 'other'].map((name) => ({ verb, group, resource, name, namespace: null })),
    ),
  ),
]);
const allowedBy = (rules, request) => rules.some((each) => allows(each, request));
const diff = (before, after) => diffAccess(buildAccess({ rbac: before }), buildAccess({ rbac: after }), true);

describe('rule algebra', () => {
  test('subtract leaves all that only the first allows, and nothing that the second covers', async () => {
    await fc.assert(
      fc.property(anyRules, anyRules, (a, b) => {
        const left = subtract(a, b);
        const only = REQUESTS.filter((request) => allowedBy(a, request) && !allowedBy(b, request));
        expect(only.filter((request) => !allowedBy(left, request))).toEqual([]);
        expect(REQUESTS.filter((request) => allowedBy(left, request) && !allowedBy(a, request))).toEqual([]);
        expect(left.length === 0).toBe(only.length === 0);
      }),
      { numRuns: 1000 },
    );
  });

  test('intersect allows exactly what both do', async () => {
    await fc.assert(
      fc.property(anyRules, anyRule, (rules, question) => {
        const both = intersect(rules, question);
        expect(
          REQUESTS.filter(
            (request) => allowedBy(both, request) !== (allowedBy(rules, request) && allows(question, request)),
          ),
        ).toEqual([]);
      }),
      { numRuns: 1000 },
    );
  });
});

describe('the diff', () => {
  const splitOn = (field) => (rules) =>
    rules.flatMap((each) => each[field]?.map((value) => ({ ...each, [field]: [value] })) ?? each);
  const REWRITES = [
    ...['verbs', 'apiGroups', 'resources', 'resourceNames', 'nonResourceURLs'].map(splitOn),
    (rules) => rules.toReversed(),
    (rules) => [...rules, ...rules.slice(0, 1)],
    (rules) => [
      ...rules,
      ...rules.flatMap((each) =>
        each.resources && !each.resourceNames ? { ...each, resourceNames: ['narrower'] } : [],
      ),
    ],
  ];

  test('is empty after a rewrite that keeps the meaning, in either direction', async () => {
    await fc.assert(
      fc.property(anyRbac, fc.array(fc.constantFrom(...REWRITES), { maxLength: 4 }), (rbac, rewrites) => {
        const rewritten = {
          roles: rbac.roles.map((role) => ({
            ...role,
            rules: rewrites.reduce((rules, rewrite) => rewrite(rules), role.rules),
          })),
          bindings: rbac.bindings.toReversed().flatMap((binding) =>
            binding.subjects.map((subject) => ({
              ...binding,
              name: `${binding.name}-${subject}`,
              subjects: [subject, subject],
            })),
          ),
        };
        expect(diff(rbac, rewritten).counts).toMatchObject({ added: 0, removed: 0, changed: 0 });
        expect(rewritten.roles.map(({ rules }) => rulesOutline(rules))).toEqual(
          rbac.roles.map(({ rules }) => rulesOutline(rules)),
        );
        expect(diff(rewritten, rbac).counts).toMatchObject({ added: 0, removed: 0, changed: 0 });
      }),
      { numRuns: 500 },
    );
  });

  test('shows every change that the authorizer can see, and its counts add up', async () => {
    await fc.assert(
      fc.property(anyRbac, anyRbac, fc.constantFrom('roles', 'bindings'), (before, other, part) => {
        const after = { ...before, [part]: other[part] };
        const { counts, grants } = diff(before, after);
        const [was, is] = [before, after].map((rbac) => buildAccess({ rbac }));
        for (const subject of SUBJECTS) {
          const own = grants.filter((grant) => grant.subject === subject);
          const moves = [null, 'a', 'b'].flatMap((namespace) =>
            REQUESTS.map(
              (request) =>
                authorize(is, [subject], { ...request, namespace }).allowed -
                authorize(was, [subject], { ...request, namespace }).allowed,
            ),
          );
          if (moves.includes(1))
            expect(own.some((grant) => (grant.change === 'added' && !grant.redundant) || grant.gained?.length)).toBe(
              true,
            );
          if (moves.includes(-1))
            expect(own.some((grant) => grant.change === 'removed' || grant.lost?.length)).toBe(true);
        }
        const size = ({ bindings }) =>
          new Set(
            bindings.flatMap(({ subjects, role, namespace }) =>
              subjects.map((subject) => [subject, role, namespace].join()),
            ),
          ).size;
        expect(counts.removed + counts.changed + counts.kept).toBe(size(before));
        expect(counts.added + counts.changed + counts.kept).toBe(size(after));
      }),
      { numRuns: 300 },
    );
  });

  test('says what a rule of a hundred million requests gained, for 20,000 holders', () => {
    const hundred = (prefix) => Array.from({ length: 100 }, (_, index) => `${prefix}${index}`);
    const huge = (moreVerbs) => ({
      roles: [
        {
          name: 'r',
          namespace: null,
          rules: [rule([...hundred('v'), ...moreVerbs], hundred('g').join(' '), hundred('r').join(' '), hundred('n'))],
        },
      ],
      bindings: [
        {
          name: 'b',
          namespace: null,
          role: 'ClusterRole/r',
          subjects: Array.from({ length: 20_000 }, (_, index) => `user:${index}`),
        },
      ],
    });
    const { counts, grants } = diff(huge([]), huge(['delete']));
    expect(counts).toEqual({ added: 0, removed: 0, changed: 20_000, kept: 0 });
    expect(grants[0]).toMatchObject({ lost: [], gained: [{ verbs: ['delete'], resourceNames: hundred('n').sort() }] });
  });
});
