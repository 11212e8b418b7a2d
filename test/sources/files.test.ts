import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../shared/input/errors.ts';
import { readCluster } from '../../shared/sources/read-cluster.ts';
import { clusterBinding, clusterRole, folderOf, getRule, list, OPTIONS, REFUSED, readFolder, V1 } from './fixtures.ts';

const ROLE = clusterRole('reader', [getRule('pods')]);
const READER = { name: 'reader', namespace: null, rules: [getRule('pods')] };
const YAML = `apiVersion: ${V1}\nkind: ClusterRole\nmetadata:\n  name: reader\nrules:\n- {verbs: [get], apiGroups: [""], resources: [pods]}\n`;
const { kind: _kind, apiVersion: _version, ...BARE } = ROLE;

test.each<[string, Record<string, unknown>]>([
  ['a List', { 'a.json': list(ROLE) }],
  ['a typed list', { 'a.json': { apiVersion: V1, kind: 'ClusterRoleList', items: [BARE] } }],
  ['nested lists', { 'a.json': list(list(ROLE)) }],
  ['a bare array', { 'a.json': [ROLE] }],
  ['appended JSON', { 'a.json': `${JSON.stringify(list(), null, 4)}\r\n\r\n${JSON.stringify(list(ROLE), null, 4)}\n` }],
  ['an object to a line', { 'a.json': `{"kind": "Service", "note": "}\\n{"}\n${JSON.stringify(ROLE)}\n` }],
  ['JSON named .yaml', { 'a.yaml': ROLE }],
  ['many documents', { 'a.yml': `---\n# nothing\n---\n${YAML}---\napiVersion: v1\nkind: Service\n---\n` }],
  ['a BOM and CRLF', { 'a.YAML': `\ufeff${YAML.replaceAll('\n', '\r\n')}` }],
  ['a deep folder', { 'a/b/c.yaml': YAML, 'README.md': '{{', 'package.json': { name: 'x' } }],
  ['v1beta1', { 'a.json': { ...ROLE, apiVersion: `${V1}beta1` } }],
  ['a namespace on a ClusterRole', { 'a.json': { ...ROLE, metadata: { name: 'reader', namespace: 'x' } } }],
  ['an empty item for the core group', { 'a.yaml': YAML.replace('[""]', '[null]') }],
  ['two equal copies', { 'a.json': ROLE, 'b.yaml': YAML }],
  [
    'repeated rules and verbs',
    { 'a.json': clusterRole('reader', [getRule('pods'), { ...getRule('pods'), verbs: ['get', 'get'] }]) },
  ],
  [
    'a Role of another API group',
    { 'a.json': list(ROLE, { apiVersion: 'iam.aws.upbound.io/v1beta1', kind: 'Role', metadata: { name: 'r' } }) },
  ],
])('reads %s', async (_, files) => {
  expect((await readFolder(files)).snapshot).toEqual({ rbac: { roles: [READER], bindings: [] } });
});

describe('refuses', () => {
  test.each<[string, Record<string, unknown>, RegExp]>([
    ['input without RBAC', { 'a.yaml': 'apiVersion: v1\nkind: Service\n' }, /holds no Role/],
    ['broken YAML', { 'a.yaml': 'a: [hunter2\nb: }' }, /a\.yaml, line \d is not valid YAML/],
    ['JSON cut short', { 'a.json': '{"token": "hunter2", "items": [' }, /a\.json.* is not valid JSON/],
    ['appended JSON cut short', { 'a.json': `${JSON.stringify(ROLE)}\n{"a":\n1 2` }, /a\.json, line 3 is not valid/],
    ['JSON nested 100,000 deep', { 'a.json': '['.repeat(1e5) + ']'.repeat(1e5) }, /a\.json nests more than 100 deep/],
    ['YAML cut short', { 'a.yaml': `apiVersion: v1\nitems:\n- ${JSON.stringify(ROLE)}\n` }, /a\.yaml is cut short/],
    ['one page', { 'a.json': { ...list(ROLE), metadata: { continue: 'x' } } }, /one page of a longer list/],
    ['a saved error', { 'a.json': ROLE, 'b.json': { kind: 'Status', status: 'Failure' } }, /b\.json holds an error/],
    ['a template', { 'a.yaml': `{{- if .Values.rbac }}\n${YAML}{{- end }}` }, /unrendered Helm template/],
    ['a templated name', { 'a.yaml': YAML.replace('reader', '{{ .Release.Name }}') }, /unrendered Helm template/],
    ['a quoted template', { 'a.yaml': YAML.replace('reader', '"{{ .Release.Name }}"') }, /unrendered Helm template/],
    [
      'differing copies',
      { 'a.json': ROLE, 'b.json': clusterRole('reader', []) },
      /ClusterRole reader .*a\.json and .*b\.json/,
    ],
    ['an object without a kind', { 'a.json': list(ROLE, BARE) }, /kind is missing/],
  ])('%s', async (_, files, message) => {
    const error = await readFolder(files).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain('hunter2');
  });

  test.each(REFUSED)('what a server would: %s', async (problem, object) => {
    await expect(readFolder({ 'a.json': object })).rejects.toThrow(
      new RegExp(`a\\.json: Kubernetes would refuse .*${problem}`),
    );
  });

  test('a path that does not exist', async () => {
    await expect(readCluster({ kind: 'files', path: 'no/such' }, OPTIONS)).rejects.toThrow('no/such does not exist');
  });
});

test('fills namespaces, spells subjects one way and keeps only listed marks', async () => {
  const subjects = [
    { kind: 'ServiceAccount', name: 'ci' },
    { kind: 'User', name: 'system:serviceaccount:shop:ci' },
    { kind: 'Group', name: 'sre', namespace: 'ignored' },
  ];
  const annotations = { 'rbac-ledger.io/ticket': 'SEC-1', 'rbac-ledger.io/token': 'x' };
  const metadata = { name: 'b', labels: { team: 'pay', other: 'x' }, annotations };
  const binding = { ...clusterBinding('b', 'gone', subjects), kind: 'RoleBinding', metadata };
  expect((await readFolder({ 'a.json': binding }, { namespace: 'shop' })).snapshot.rbac.bindings).toEqual([
    {
      name: 'b',
      namespace: 'shop',
      role: 'ClusterRole/gone',
      subjects: ['group:sre', 'serviceaccount:shop/ci'],
      labels: { team: 'pay' },
      annotations: { 'rbac-ledger.io/ticket': 'SEC-1' },
    },
  ]);
});

test('takes the v1alpha1 user * for everyone who is signed in', async () => {
  const binding = { ...clusterBinding('b', 'x', [{ kind: 'User', name: '*' }]), apiVersion: `${V1}alpha1` };
  expect((await readFolder({ 'a.json': binding })).snapshot.rbac.bindings[0]?.subjects).toEqual([
    'group:system:authenticated',
  ]);
});

test('supplies a default role only where it is named, and does not count it as found', async () => {
  const { snapshot, kindsFound, gaps } = await readFolder({ 'a.json': clusterBinding('b', 'cluster-admin') });
  expect(snapshot.rbac.roles).toMatchObject([{ name: 'cluster-admin', supplied: true }]);
  expect(kindsFound).toEqual(['ClusterRoleBinding']);
  expect(Object.keys(gaps)).toEqual([
    'limitRanges',
    'namespaces',
    'networkPolicies',
    'quotas',
    'serviceAccounts',
    'workloads',
  ]);
});

test("keeps a server's aggregated rules, and adds only what manifests bring", async () => {
  const stored = (role: typeof ROLE) => ({ ...role, metadata: { ...role.metadata, uid: role.metadata.name } });
  const { snapshot } = await readFolder({
    'dump.json': list(
      stored(clusterRole('all', [getRule('secrets')], {}, [{ matchLabels: { to: 'all' } }])),
      stored(clusterRole('not-yet-gathered', [getRule('nodes')], { to: 'all' })),
      stored(clusterRole('between', [], { to: 'all' }, [{ matchLabels: { to: 'between' } }])),
    ),
    'new.json': clusterRole('new', [getRule('pods')], { to: 'between' }),
  });
  expect(snapshot.rbac.roles[0]?.rules).toEqual([getRule('pods'), getRule('secrets')]);
});

test('gives the same JSON whatever the order of the input', async () => {
  const objects = [
    clusterRole('a', [getRule('pods'), getRule('nodes')]),
    ROLE,
    clusterBinding('b', 'a'),
    clusterBinding('a', 'a'),
  ];
  const reversed = objects.with(0, clusterRole('a', [getRule('nodes'), getRule('pods')])).reverse();
  const [one, other] = await Promise.all([readFolder({ 'a.json': objects }), readFolder({ 'b.json': reversed })]);
  expect(JSON.stringify(one.snapshot)).toBe(JSON.stringify(other.snapshot));
});

test('knows the same files again, through a loop of links too', async () => {
  const path = folderOf({ 'a.json': ROLE });
  const first = await readCluster({ kind: 'files', path }, OPTIONS);
  symlinkSync(path, join(path, 'loop'));
  expect((await readCluster({ kind: 'files', path }, OPTIONS)).origin).toEqual({ ...first.origin, dated: false });
  expect((await readFolder({ 'a.yaml': YAML })).origin).not.toMatchObject({
    fingerprint: Object(first.origin).fingerprint,
  });
});

test('takes a given time, but none in the future', async () => {
  const reading = await readFolder({ 'a.json': ROLE }, { takenAt: '2020-05-01T12:00:00+02:00' });
  expect(reading).toMatchObject({ takenAt: '2020-05-01T10:00:00.000Z', origin: { dated: true } });
  await expect(readFolder({ 'a.json': ROLE }, { takenAt: '2999-01-01T00:00:00Z' })).rejects.toThrow('in the future');
});
