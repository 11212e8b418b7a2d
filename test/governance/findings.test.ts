import { loadAll } from 'js-yaml';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { risksOf } from '../support/judged.ts';
import { account, allow, bind, clusterRole, deployment, namespace } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

const READER = clusterRole('reader', allow('get', 'core', 'secrets'));
const HOLDS = [READER, bind('user:ana', 'reader', 'shop')];

describe('over time', () => {
  test('a finding keeps its id and first-seen date: new, still open, resolved, reopened and overdue', async () => {
    const project = newProject();
    const on = async (day, objects) => {
      await project.at(`${day}T09:00:00Z`).snapshot({ prod: objects });
      const { findings, closed } = await project.json('findings');
      return [...findings, ...closed][0];
    };
    const first = await on('2026-11-02', HOLDS);
    expect(first).toMatchObject({ state: 'new', status: 'fix-by', due: '2026-12-02' });
    const same = { id: first.id, firstSeen: first.firstSeen };
    expect(await on('2026-11-03', HOLDS)).toMatchObject({ ...same, state: 'still-open' });
    expect(await on('2026-11-04', [READER])).toMatchObject({ ...same, state: 'resolved' });
    expect(await on('2026-12-02', HOLDS)).toMatchObject({ ...same, state: 'reopened', status: 'fix-by' });
    expect(await on('2026-12-03', HOLDS)).toMatchObject({ ...same, status: 'fix-now' });
  });

  test('one that full control replaced is superseded, not resolved', async () => {
    const project = newProject();
    await project.snapshot({ prod: HOLDS });
    await project.snapshot({ prod: [bind('user:ana', 'cluster-admin')] });
    expect((await project.json('findings')).closed).toMatchObject([{ check: 'secrets-read', state: 'superseded' }]);
  });

  test('one that a change of policy ended is recorded as that, beside one that was fixed', async () => {
    const project = newProject({ identity: { users: '*@example.com' } });
    await project.snapshot({ prod: [bind('user:ana', 'view'), bind('user:ben', 'view')] });
    project.configure({ identity: { users: '*' } });
    await project.snapshot({ prod: [bind('user:ana', 'view')] });
    expect((await project.json('findings')).closed.map(({ subject, state }) => `${subject} ${state}`)).toEqual([
      'user:ana policy',
      'user:ben resolved',
    ]);
  });

  test("today's roster applies at once, and a reader without the config gets the policy on record", async () => {
    const project = newProject({ identity: { roster: 'roster.csv' } });
    const checks = async (...args) => (await project.json('findings', ...args)).findings.map(({ check }) => check);
    project.write('roster.csv', 'user,team,left\nana,shop,no\nben,shop,no');
    await project.snapshot({ prod: [bind(['user:ana', 'user:ben'], 'view')] });
    project.write('roster.csv', 'user,team,left\nana,shop,yes\nben,search,no');
    expect(await checks()).toEqual(['departed-user', 'moved-user']);
    expect(await checks('--at', '1')).toEqual([]);
    await project.snapshot({ prod: [bind(['user:ana', 'user:ben'], 'view')] });
    project.configure(null);
    expect(await checks()).toEqual(['departed-user', 'moved-user']);
  });
});

test('owners: the narrowest claim wins, and a label can only name a team', async () => {
  const teams = [
    { name: 'platform', clusters: 'prod' },
    { name: 'shop', namespaces: ['shop-*', 'dev/web'] },
    { name: 'ci', subjects: 'serviceaccount:*/runner' },
    { name: 'data' },
  ];
  const label = (owner) => ({ labels: { 'rbac-ledger.io/owner': owner } });
  const objects = [
    READER,
    namespace('lake', { annotations: { 'rbac-ledger.io/owner': 'Data' } }),
    bind('serviceaccount:shop-eu/runner', 'reader', 'shop-eu'),
    bind('serviceaccount:shop-eu/web', 'reader'),
    bind('user:a', 'reader', 'shop-eu', label('data')),
    bind('user:b', 'reader', 'web'),
    bind('user:c', 'reader', 'lake', label('eve')),
  ];
  const project = newProject({ teams });
  await project.snapshot({ prod: objects, test: [READER, bind('user:d', 'reader', 'web', label('eve'))] });
  const { findings } = await project.json('findings', '--check', 'secrets-read');
  expect(Object.fromEntries(findings.map(({ subject, owner }) => [subject, owner]))).toEqual({
    'serviceaccount:shop-eu/runner': 'ci',
    'serviceaccount:shop-eu/web': 'shop',
    'user:a': 'shop',
    'user:b': 'platform',
    'user:c': 'data',
    'user:d': null,
  });
  expect((await project.run('findings', '--owner', 'unowned')).out).toMatch(/user:d as ClusterRole\/reader\n.*unowned/);
});

describe('templates', () => {
  const printed = async (project) => loadAll((await project.run('templates')).out);

  test('none of the five gives a critical finding where it may be held', async () => {
    const project = newProject();
    const roles = await printed(project);
    const { templates } = await project.json('templates');
    expect(roles.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).toHaveLength(5);
    const bindings = templates.map(({ name, scopes }) =>
      bind(`group:${name}`, `rbac-ledger:${name}`, scopes.includes('cluster-wide') ? undefined : 'shop'),
    );
    expect((await risksOf([...roles, ...bindings])).filter((risk) => risk.endsWith('critical'))).toEqual([]);
  });

  test('a fit is standard only for the holders, scopes and environments that it allows', async () => {
    const project = newProject({
      clusters: [{ name: 'dev', environment: 'dev' }],
      templates: [{ name: 'application-releaser', holders: 'group:dev-*', environments: 'dev' }],
    });
    const deploys = clusterRole('deploys', allow('patch', 'apps', 'deployments'));
    const more = clusterRole('more', allow('patch', 'apps', 'deployments'), allow('create', 'core', 'serviceaccounts'));
    await project.snapshot({
      dev: [
        deploys,
        more,
        bind(['group:dev-a', 'group:other'], 'deploys', 'shop'),
        bind('group:dev-b', 'deploys', 'kube-system'),
        bind('group:dev-c', 'more', 'shop'),
      ],
      prod: [deploys, bind('group:dev-a', 'deploys', 'shop')],
    });
    const { findings } = await project.json('findings');
    expect(findings.filter(({ status }) => status === 'standard')).toMatchObject([
      { cluster: 'dev', subject: 'group:dev-a', template: 'application-releaser' },
    ]);
    expect(findings.find(({ subject }) => subject === 'group:dev-c').fix).toContain(
      'application-releaser; beyond it are create on serviceaccounts',
    );
  });

  test('a critical finding is never standard', async () => {
    const project = newProject({
      templates: [{ name: 'reader', rules: READER.rules, holders: 'user:*', scopes: ['cluster-wide', '*'] }],
    });
    await project.snapshot({ prod: [...HOLDS, bind('user:ben', 'reader')] });
    expect((await project.json('findings')).findings.map(({ status }) => status)).toEqual(['fix-now', 'standard']);
  });
});

describe('output', () => {
  const NAME = '=cmd|[x](y) \u001b[31m"名",\n';

  test('--fail-on exits 1 at that severity or worse', async () => {
    const project = newProject();
    await project.snapshot({ prod: HOLDS });
    expect((await project.run('findings', '--fail-on', 'high')).code).toBe(1);
    expect((await project.run('findings', '--fail-on', 'critical')).code).toBe(0);
    expect((await project.run('findings', '--fail-on', 'high', '--owner', 'platfrom')).code).toBe(2);
    expect((await project.run('findings', '--fail-on', 'high', '--check', 'secret-read')).code).toBe(2);
  });

  test('names stay text in the terminal, CSV and SARIF', async () => {
    const project = newProject();
    await project.snapshot({ '+prod': [READER, bind(`user:${NAME}`, 'reader')] });
    for (const args of [[], ['--detail']])
      expect((await project.run('findings', ...args)).out).toContain('\\u{1b}[31m"名",\\u{a}');
    const { data } = Papa.parse((await project.run('findings', '--format', 'csv')).out, {
      header: true,
      skipEmptyLines: true,
    });
    const subject = 'user:=cmd|[x](y) \\u{1b}[31m"名",\\u{a}';
    expect(data).toMatchObject([{ cluster: "'+prod", subject, severity: 'critical' }]);
    const [run] = JSON.parse((await project.run('findings', '--format', 'sarif')).out).runs;
    expect(run.results).toMatchObject([
      { ruleId: 'secrets-read', level: 'error', message: { text: expect.stringContaining('\\[x\\](y)') } },
    ]);
    expect(run.tool.driver.rules.map(({ id }) => id)).toContain('secrets-read');
  });

  test('the same findings in 40 clusters are one case', async () => {
    const project = newProject();
    await project.snapshot(
      Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`c${index}`, [bind('group:dev', 'edit', 'shop')]])),
    );
    expect((await project.run('findings')).out).toMatch(
      /^FIX BY A DATE: 1 case\nhigh +group:dev as ClusterRole\/edit\n.*40 clusters: namespace shop/,
    );
  });
});

describe('explain', () => {
  const DRAINER = 'serviceaccount:ops/drainer';
  const objects = [
    clusterRole('drain', allow('get patch', 'core', 'nodes'), allow('get', 'core', 'pods/*')),
    clusterRole('runs', allow('create', 'batch', 'jobs')),
    clusterRole('borrows', allow('create', 'core', 'serviceaccounts/token', ['root'])),
    bind(DRAINER, 'drain'),
    bind(DRAINER, 'runs', 'ci'),
    bind('serviceaccount:ci/builder', 'borrows', 'vault'),
    bind(['serviceaccount:vault/root', 'serviceaccount:vault/other'], 'cluster-admin'),
    account('ops', 'drainer'),
    deployment('ops', 'operator', 'drainer'),
  ];

  test('gives rules with their reasons, workloads, findings and the accounts within reach', async () => {
    const project = newProject({ justifications: 'why.yaml' });
    project.write('why.yaml', [
      { subject: DRAINER, resources: 'nodes', verbs: 'get', reason: 'Finds the node', step: '1. Cordon' },
    ]);
    await project.snapshot({ prod: objects });
    const [cluster] = (await project.json('explain', DRAINER)).clusters;
    expect(cluster.workloads).toEqual(['Deployment/operator']);
    expect(cluster.roles[0].rules[0]).toMatchObject({
      apiGroup: '',
      resource: 'nodes',
      reasons: ['Finds the node'],
      unexplained: ['patch'],
    });
    expect(cluster.findings.map(({ check }) => check)).toEqual(['node-write', 'workload-write', 'ineffective-rule']);
    expect(cluster.becomes).toMatchObject([
      { account: 'serviceaccount:ci/builder', by: 'creating a workload' },
      {
        account: 'serviceaccount:vault/root',
        from: 'serviceaccount:ci/builder',
        findings: expect.arrayContaining([expect.objectContaining({ check: 'cluster-admin' })]),
      },
      { account: 'serviceaccount:vault/other', from: 'serviceaccount:vault/root' },
    ]);
    expect((await project.run('explain', DRAINER)).out).toMatch(
      /Finds the node; NO REASON for patch[\s\S]*1\. Cordon +nodes/,
    );
  });

  test('--minimal drops the rules that do nothing', async () => {
    const project = newProject();
    await project.snapshot({ prod: objects });
    const [drain] = loadAll((await project.run('explain', DRAINER, '--minimal')).out);
    expect(drain).toEqual(clusterRole('drain', allow('get patch', 'core', 'nodes')));
  });
});
