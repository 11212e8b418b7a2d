import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { table } from '../../cli/table.ts';
import { layOut } from '../../cli/terminal.ts';
import { parseConfig } from '../../shared/config/config.ts';
import { configuredTargets } from '../../shared/run/targets.ts';
import { fieldColumns } from '../../shared/tables/columns.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

test.each([
  ['timezone: UTC', 'unknown field "timezone". The fields here are store, timeZone,'],
  ['timeZone: CEST', 'timeZone: write an IANA time zone'],
  ['clusters:\n  - context: x', 'clusters[0].name: this field is required.'],
  ['clusters: [{name: a, context: x, from: y}]', 'clusters[0]: it has both context and from. Keep one.'],
  ['clusters: [{name: a}, {name: a}]', 'clusters[1].name: "a" is listed twice'],
  ['maxAge: two days', 'maxAge: write a length of time'],
  ['teams: [{name: a, addresses: "a@x.example, b@x.example"}]', 'teams[0].addresses[0]: write one mail address.'],
  ['exceptions: {twoApprovers: [cluster-admins]}', 'exceptions.twoApprovers[0]: no check has this id'],
  [
    'templates: [{name: root, rules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"]}]}]',
    'templates[0].rules: allowing everything amounts to cluster-admin',
  ],
  [
    'templates: [{name: b, rules: [{verbs: [impersonate], apiGroups: [""], resources: [users]}]}]',
    'templates[0].rules: allowing impersonate amounts',
  ],
  [
    'serviceAccounts: [{subject: "serviceaccount:ci/x", purpose: ci}]',
    'serviceAccounts[0].purpose: write one of build, deploy',
  ],
])('the config %j is refused with its file, field and fix', async (text, message) => {
  expect(await newProject(text).run('templates')).toMatchObject({
    code: 2,
    err: expect.stringContaining(`rbac-ledger.yaml: ${message}`),
  });
});

test('init writes a config that works, also with its examples in force, and keeps one that is there', async () => {
  const project = newProject();
  const path = join(project.dir, 'new', 'rbac-ledger.yaml');
  const { out } = await project.run('init', '--config', path);
  expect(loadAll(out).map(({ kind }) => kind)).toContain('ClusterRoleBinding');
  const text = readFileSync(path, 'utf8');
  expect(parseConfig({ name: path, text }).exceptions.twoApprovers).toEqual(
    expect.arrayContaining(['cluster-admin', 'rbac-write', 'rbac-bind', 'rbac-escalate']),
  );
  expect(parseConfig({ name: path, text: text.replace(/^ {2}# /gm, '  ') }).teams).toHaveLength(2);

  project.write('new/rbac-ledger.yaml', 'timeZone: UTC');
  await project.run('init', '--config', path);
  expect(readFileSync(path, 'utf8')).toBe('timeZone: UTC');
});

test('init --manifest leaves no config, which would displace the policy on record', async () => {
  const project = newProject();
  const { out } = await project.run('init', '--manifest', '--config', join(project.dir, 'rbac-ledger.yaml'));
  expect(loadAll(out).map(({ kind }) => kind)).toContain('ClusterRoleBinding');
  expect(readdirSync(project.dir)).toEqual([]);
});

test("the manual's example of clusters has all that a run needs", async () => {
  const [, text] = /```yaml\n(.*?)```/s.exec(readFileSync('docs/config.md', 'utf8'));
  const targets = await configuredTargets(parseConfig({ name: 'config.md', text }));
  expect(targets.map(({ name }) => name)).toEqual(['prod-eu', 'prod-us', 'partner', 'factory', 'preview']);
});

test('cluster list says why a current cluster cannot be vouched for', async () => {
  const project = newProject();
  const binding = bind('user:ana', 'view', 'shop', { uid: '1', resourceVersion: '1' });
  await project.run('snapshot', ...project.from({ prod: [binding] }));
  expect((await project.run('cluster', 'list')).out).toMatch(/prod +current.*could hide access.*no ClusterRoleBinding/);
});

test('exceptions says when no register is named, and when filters hide its entries', async () => {
  const project = newProject();
  await project.snapshot({ prod: [bind('user:ana', 'cluster-admin')] });
  const terms = ['--owner', 'a@example.com', '--approver', 'b@example.com', '--expires', '1w'];
  const { out, err } = await project.run('exceptions', 'draft', ...terms);
  expect(err).toContain('No register is in force');
  expect((await project.run('exceptions')).err).toContain('No register is in force');
  expect(
    await project.run('exceptions', '--exceptions', project.write('register.yaml', out), '--owner', 'typo'),
  ).toMatchObject({
    out: expect.stringContaining('The register has 1 exception, and none passes'),
    err: '',
  });
});

test('every command has help with examples', async () => {
  const project = newProject();
  const commands = [
    ...(await project.run('--help')).out
      .split('Commands:')[1]
      .split('Examples:')[0]
      .matchAll(/^ {2}([a-z-]+)/gm),
  ].map(([, name]) => name);
  expect(commands.length).toBeGreaterThan(20);
  for (const command of commands) {
    expect(await project.run(command, '--help')).toMatchObject({
      code: 0,
      out: expect.stringContaining(`Examples:\n  rbac-ledger ${command}`),
    });
  }
});

test.each([
  [['frobnicate']],
  [['diff', '--nope']],
  [['diff']],
  [['verify']],
  [['snapshot', '--from', 'x.yaml']],
  [['snapshot', '--from', 'a=absent']],
  [['snapshot']],
  [['diff', '--config', 'absent.yaml']],
])('%j is a usage error with no stack', async (args) => {
  const { code, err } = await newProject().run(...args);
  expect([code, err]).toEqual([2, expect.stringMatching(/^error: /)]);
  expect(err).not.toMatch(/\n\s+at /);
});

test('a table aligns wide characters, and wraps to the terminal without losing any', () => {
  const columns = fieldColumns('a', 'b');
  const rows = [
    { a: '备份', b: 'x' },
    { a: 'abcde', b: 'y' },
  ];
  expect(layOut(table(columns, rows))).toEqual(['A      B', '备份   x', 'abcde  y']);
  const lines = layOut(table(columns, [{ a: 'k', b: 'z'.repeat(100) }]), 40);
  expect(Math.max(...lines.map((line) => line.length))).toBeLessThanOrEqual(40);
  expect(lines.join('').match(/z/g)).toHaveLength(100);
});
