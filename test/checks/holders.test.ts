import { describe, expect, test } from 'vitest';
import { KUBERNETES_DEFAULTS } from '../../shared/rbac/defaults.ts';
import { findingsOf, risksOf } from '../support/judged.ts';
import { account, allow, bind, clusterRole, deployment } from '../support/manifests.ts';

const ROLES = [
  clusterRole('looks', allow('get', 'core', 'pods')),
  clusterRole('writes', allow('create', 'core', 'services')),
  clusterRole('secrets', allow('get', 'core', 'secrets')),
];
const WEB = 'serviceaccount:shop/web';
const identity = { users: ['*@example.com'], groups: ['oidc:*'], broadGroups: ['oidc:staff'] };
const roster = `user,aliases,team,left,moved
ana@example.com,,shop,no,
gone@example.com,arn:aws:iam::111122223333:user/gone,shop,yes,
moved@example.com,,search,no,2026-10-01`;
const made = (day) => ({ creationTimestamp: `${day}T12:00:00Z` });
const mapping = (groups, policies = []) => ({
  arn: 'arn:aws:iam::111122223333:user/gone',
  username: 'gone',
  groups,
  policies,
});
const entry = (...args) => ({ parts: { accessEntries: { mode: 'API', entries: [mapping(...args)] } } });
const policy = (name) => [{ arn: `arn:aws:eks::aws:cluster-access-policy/${name}`, namespaces: null }];
const purpose = { config: { serviceAccounts: [{ subject: WEB, purpose: 'monitoring' }] } };
const copies = (count) => Array.from({ length: count }, (_, index) => bind('user:ana', 'looks', `ns-${index}`));
const job = (name, app) => ({
  ...deployment('shop', name, 'web'),
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name, namespace: 'shop', labels: { app } },
});

// Each check and severity, then objects and options that fire it, then some that come close.
const TABLE = [
  [
    'anonymous-access:critical',
    [[bind('user:system:anonymous', 'looks', 'shop')]],
    [[bind('user:anonymous', 'looks')]],
  ],
  [
    'everyone-access:critical',
    [[bind('group:system:authenticated', 'secrets')]],
    [[bind('group:system:serviceaccounts:shop', 'secrets')]],
  ],
  [
    'everyone-access:low',
    [[bind('group:oidc:staff', 'looks', 'shop')], { config: { identity } }],
    [[bind('group:oidc:staff', 'looks', 'shop')]],
  ],
  ['masters-group:critical', [[], entry(['system:masters'])], [[], entry(['masters'])]],
  [
    'masters-group:critical',
    [[], { parts: { groups: [{ name: 'system:masters', users: ['ana'] }] } }],
    [[], { parts: { groups: [{ name: 'system:masters', users: [] }] } }],
  ],
  ['unknown-policy:high', [[], entry([], policy('SomeNewPolicy'))], [[], entry([], policy('AmazonEKSViewPolicy'))]],
  [
    'default-serviceaccount:medium',
    [[bind('serviceaccount:shop/default', 'looks', 'shop')]],
    [[bind('serviceaccount:default/web', 'looks', 'shop')]],
  ],
  [
    'shared-serviceaccount:high',
    [[bind(WEB, 'writes', 'shop'), deployment('shop', 'a', 'web'), deployment('shop', 'b', 'web')]],
    [[bind(WEB, 'looks', 'shop'), deployment('shop', 'a', 'web'), deployment('shop', 'b', 'web')]],
  ],
  [
    'shared-serviceaccount:high',
    [[bind(WEB, 'writes', 'shop'), job('a', 'one'), job('b', 'two')]],
    [[bind(WEB, 'writes', 'shop'), job('a', 'one'), job('b', 'one')]],
  ],
  [
    'idle-serviceaccount:low',
    [[bind(WEB, 'secrets'), deployment('other', 'a', 'web')]],
    [[bind(WEB, 'secrets'), deployment('shop', 'a', 'web')]],
  ],
  ['purpose-exceeded:high', [[bind(WEB, 'secrets', 'shop')], purpose], [[bind(WEB, 'looks')], purpose]],
  [
    'foreign-identity:medium',
    [[bind('user:ana@gmail.example', 'looks')], { config: { identity } }],
    [[bind(['user:ana@example.com', 'group:system:nodes'], 'looks')], { config: { identity } }],
  ],
  [
    'foreign-identity:medium',
    [[bind('group:system:backdoor', 'looks')], { config: { identity } }],
    [[bind('group:oidc:sre', 'looks')], { config: { identity } }],
  ],
  [
    'departed-user:critical',
    [[bind('user:oidc:Gone@Example.com', 'looks', 'shop')], { roster }],
    [[bind('user:ana@example.com', 'looks')], { roster }],
  ],
  [
    'departed-user:critical',
    [[bind('user:new@example.com', 'looks')], { roster, config: { identity } }],
    [[bind('user:new@example.com', 'looks')], { config: { identity } }],
  ],
  [
    'departed-user:critical',
    [[bind('group:sre', 'looks')], { roster, ...entry(['sre']) }],
    [[bind('group:sre', 'looks')], { roster, ...entry(['other']) }],
  ],
  [
    'departed-user:critical',
    [[bind('group:sre', 'looks')], { roster, parts: { groups: [{ name: 'sre', users: ['gone@example.com'] }] } }],
    [[bind('group:sre', 'looks')], { roster, parts: { groups: [{ name: 'unbound', users: ['gone@example.com'] }] } }],
  ],
  [
    'moved-user:medium',
    [[bind('user:moved@example.com', 'looks', 'shop', made('2026-09-01'))], { roster }],
    [[bind('user:moved@example.com', 'looks', 'shop', made('2026-10-05'))], { roster }],
  ],
  ['missing-role:medium', [[bind('user:ana', 'Role/looks', 'shop')]], [[bind('user:ana', 'view', 'shop')]]],
  [
    'missing-subject:medium',
    [[bind(WEB, 'looks'), account('other', 'web')]],
    [[bind([WEB, 'serviceaccount:shop/default'], 'looks'), account('shop', 'web')]],
  ],
  ['copied-binding:low', [copies(5)], [copies(4)]],
];

describe.each(TABLE)('%s, row %#', (expected, [objects, options], [close, closeOptions]) => {
  test('fires', async () => expect(await risksOf([...ROLES, ...objects], options)).toContain(expected));
  test('does not fire on a near miss', async () => {
    expect((await risksOf([...ROLES, ...close], closeOptions)).join()).not.toContain(expected.split(':')[0]);
  });
});

describe('ineffective-rule', () => {
  const reasons = async (rule, parts = { discovery: KUBERNETES_DEFAULTS.discovery }) =>
    (await findingsOf([clusterRole('r', rule), bind('user:ana', 'r')], { parts })).flatMap(({ check, detail }) =>
      check === 'ineffective-rule' ? detail : [],
    );

  test.each([
    [allow('get', 'oauth.openshift.io', 'oauthclients'), 'does not serve oauth.openshift.io'],
    [allow('get', 'core', 'pods/*'), 'pods/* matches no resource'],
    [allow('get', 'core', 'Secrets'), 'Secrets matches no resource'],
    [allow('GET', 'core', 'pods'), 'lower case'],
    [allow('get', '*.k8s.io', 'roles'), 'not an API group'],
    [allow('get', 'core', 'deployments'), 'the core group has no deployments'],
    [allow('get', 'core', 'pods', ['*']), 'not a wildcard'],
  ])('fires on %j', async (rule, why) => expect(await reasons(rule)).toEqual([expect.stringContaining(why)]));

  test.each([
    allow('approve', 'certificates.k8s.io', 'signers'),
    allow('impersonate', 'core', 'users'),
    allow('impersonate', 'authentication.k8s.io', 'userextras/Scopes'),
    allow('get', 'extensions apps', 'deployments'),
    allow('get', 'core', 'nodes/metrics'),
    allow('get', '*', '*/scale'),
  ])('does not fire on %j', async (rule) => expect(await reasons(rule)).toEqual([]));

  test('does not guess which groups are served', async () => {
    expect(await reasons(allow('get', 'oauth.openshift.io', 'oauthclients'), {})).toEqual([]);
  });

  test("leaves Kubernetes' own roles alone", async () => {
    expect(
      await risksOf([bind('user:ana', 'view', 'shop')], { parts: { discovery: KUBERNETES_DEFAULTS.discovery } }),
    ).toEqual([]);
  });
});
