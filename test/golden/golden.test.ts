// What every command prints for two known ledgers. A difference is a change to the product's output: if it is meant,
// run this file with `--update` and read the diff of expected/ before committing it.
import { createPrivateKey } from 'node:crypto';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { filesIn } from '../support/evidence.ts';
import { allow, bind, clusterRole, namespace } from '../support/manifests.ts';
import { newProject, openProject } from '../support/project.ts';
import { maskerFor, shortCsv, shortJson } from './normalise.ts';

const NOW = '2027-01-06T09:00:00Z';
const LATER = '2027-01-06T10:00:00Z';
const TERMS = '--owner ops@example.com --approver ciso@example.com';
const NEXT_DUMP = [
  namespace('shop'),
  clusterRole('reader', allow('get list', 'core', 'secrets')),
  bind('group:sre', 'reader'),
  bind('user:zoe@example.com', 'cluster-admin'),
];

/** The fixture's own policy. Its ledger is signed, so adding to it takes a key: a fixed one, as outputs name it. */
function configureAsFixture(project) {
  const der = Buffer.concat([Buffer.from('302e020100300506032b657004220420', 'hex'), Buffer.alloc(32)]);
  const key = createPrivateKey({ key: der, format: 'der', type: 'pkcs8' });
  project.write('roster.csv', 'user,groups\nana@example.com,sre\n');
  project.write(
    'register.csv',
    'id,cluster,subject,checks,owner,approver,approved,expires,reason\n' +
      'EX-1,production,group:sre,secrets-read,ana@example.com,ciso@example.com,2026-11-13,2027-01-31,On call\n',
  );
  project.configure({
    identity: { roster: 'roster.csv' },
    exceptions: { file: 'register.csv' },
    signing: { keyFile: project.write('ledger.pem', key.export({ type: 'pkcs8', format: 'pem' })) },
  });
}

const LEDGERS = [
  {
    name: 'demo',
    month: '2026-12',
    since: '2026-11-01',
    at: '2026-11-21',
    outage: '2026-12-05',
    person: 'user:mara@example.com',
    member: 'user:priya@example.com',
    group: 'group:support',
    passing: 'user:consultant@vendor.example',
    account: 'serviceaccount:ci/runner',
    async make(project) {
      const folder = join(project.dir, 'demo');
      const { code, err } = await project.at(NOW).run('demo', '--out', folder);
      if (code !== 0) throw new Error(err);
      return { store: join(folder, '.rbac-ledger'), options: ['--config', join(folder, 'rbac-ledger.yaml')] };
    },
  },
  {
    name: 'store-format-1',
    month: '2026-11',
    since: '2026-11-14',
    at: '2026-11-13',
    outage: '2026-11-14',
    person: 'user:bo@example.com',
    member: 'user:ana@example.com',
    group: 'group:sre',
    passing: 'user:bo@example.com',
    account: 'serviceaccount:shop/default',
    make: async () => ({ store: fileURLToPath(new URL('../fixtures/store-format-1', import.meta.url)), options: [] }),
  },
];

describe.each(LEDGERS)('$name', ({ name, make, month, since, at, outage, person, member, group, passing, account }) => {
  const shared = openProject();
  let source = { store: '', options: [] };
  beforeAll(async () => {
    source = await make(shared);
    cpSync(source.store, shared.store, { recursive: true });
  });
  afterAll(() => shared.remove());

  /** For a command that adds to the ledger, so that no test depends on another. */
  function ownCopy() {
    const project = newProject();
    cpSync(source.store, project.store, { recursive: true });
    if (source.options.length === 0) configureAsFixture(project);
    return project;
  }

  function compare(project, file, text) {
    const masked = maskerFor(project)(text);
    return expect.soft(masked).toMatchFileSnapshot(join('expected', name, file));
  }

  /** The file's extension says what the command prints. Its exit code is compared too, where the format has room. */
  async function check(project, file, line, ...more) {
    const json = file.endsWith('.json') && !line.includes('--format') ? ['--json'] : [];
    const { code, out, err } = await project.at(LATER).run(...source.options, ...line.split(' '), ...more, ...json);
    expect(out, err).not.toBe('');
    if (file.endsWith('.json')) return compare(project, file, shortJson({ exit: code, output: JSON.parse(out) }));
    expect(code, err).toBe(0);
    return compare(project, file, file.endsWith('.csv') ? shortCsv(out) : out);
  }

  /** Lists every file in a folder, and compares the tables and statements among them. */
  async function checkFolder(project, label, folder, wanted = (_file) => true) {
    const files = existsSync(folder) ? filesIn(folder).filter((file) => !file.startsWith('evidence/')) : [];
    await compare(project, `${label}/files.txt`, `${files.join('\n')}\n`);
    for (const file of files.filter((each) => /\.csv$|(completeness|summary)\.txt$/.test(each) && wanted(each))) {
      const text = readFileSync(join(folder, file), 'utf8');
      await compare(project, `${label}/${file}`, file.endsWith('.csv') ? shortCsv(text) : text);
    }
  }

  test.each([
    ['diff.json', 'diff'],
    ['diff-at.json', `diff --at ${outage}`],
    ['diff-kept.json', 'diff --kept'],
    ['diff-since.json', `diff --since ${since}`],
    ['diff-since-at.json', `diff --since 1 --at ${outage}`],
    ['findings.json', 'findings'],
    ['findings-at.json', `findings --at ${at} --cluster production`],
    ['findings-every-state.json', 'findings --state *'],
    ['findings-every-state-at.json', `findings --state * --at ${outage} --severity high`],
    ['findings-fail-on.json', 'findings --severity critical --fail-on critical'],
    ['findings.csv', 'findings --state * --severity medium --format csv'],
    ['findings.sarif.json', 'findings --format sarif --cluster production'],
    ['exceptions.json', 'exceptions'],
    ['exceptions-at.json', `exceptions --at ${at}`],
    [
      'exceptions-draft.yaml',
      `exceptions draft ${TERMS} --approver cto@example.com --expires 90d --reason Needed --format yaml`,
    ],
    [
      'exceptions-draft.csv',
      `exceptions draft ${TERMS} --approver cto@example.com --expires 90d --reason Needed --format csv`,
    ],
    ['exceptions-renew.yaml', 'exceptions renew --approver cto@example.com --expires 90d --format yaml'],
    ['can-i.json', `can-i --cluster production get secrets -n shop --as ${member}`],
    ['can-i-at.json', `can-i --cluster production get secrets -n shop --as ${passing} --at ${outage}`],
    ['can-i-list.json', `can-i --cluster production --list -n shop --as ${member}`],
    ['who-can.json', 'who-can get secrets -A'],
    ['who-can-at.json', `who-can get secrets -A --at ${at}`],
    ['who-can-outage.json', `who-can get secrets -n shop --at ${outage}`],
    ['explain-person.json', `explain ${person} --at ${outage}`],
    ['explain-member.json', `explain ${member} --cluster edge`],
    ['explain-account.json', `explain ${account}`],
    ['guardrails.json', 'guardrails'],
    ['guardrails-at.json', `guardrails --at ${at}`],
    ['templates.json', 'templates application-releaser'],
    ['history.json', `history --since ${month}-01 --at ${outage}`],
    ['history-latest.json', 'history --since 2d'],
    ['history-passing.json', `history ${passing}`],
    ['history-member.json', `history ${member}`],
    ['history-group.json', `history ${group}`],
    ['history-account.json', `history ${account} --since ${since}`],
    ['cluster-list.json', 'cluster list'],
    ['cluster-list-at.json', `cluster list --at ${outage}`],
    ['verify.json', 'verify'],
    ['grant.json', `grant ${member} --role edit -n shop --for 8h ${TERMS}`],
  ])('%s: %s', (file, line) => check(shared, file, line));

  test.each([
    ['report-month', `report --period ${month}`],
    ['report-quarter', 'report --period 2026-Q4'],
    ['remind', 'remind'],
  ])('%s', async (label, line) => {
    const project = ownCopy();
    const out = join(project.dir, 'out');
    await check(project, `${label}.json`, line, '--out', out);
    await checkFolder(project, label, out);
  });

  test.each([
    ['export-quarter', 'export --period 2026-Q4'],
    ['export-day', `export --at ${outage} --cluster edge`],
  ])('%s', async (label, line) => {
    const project = ownCopy();
    const out = join(project.dir, 'out');
    await check(project, `${label}.json`, line, '--out', out);
    // The reports in a pack are copies of the stored ones.
    await checkFolder(project, label, out, (file) => !file.startsWith('reports/'));
    await check(project, `${label}-verify.json`, 'verify', out);
  });

  test('review', async () => {
    const project = ownCopy();
    const out = join(project.dir, 'out');
    await check(project, 'review-start.json', 'review start --period 2026-Q4', '--out', out);
    await checkFolder(project, 'review-start', out);
    await check(project, 'review-status.json', 'review status --period 2026-Q4 --rows');
  });

  test.each([
    ['snapshot', 'snapshot'],
    ['run', 'run'],
    ['recheck', `recheck --reason INC-1 --since ${since} --follow-up 7d`],
  ])('%s of a new dump', async (label, line) => {
    const project = ownCopy();
    const out = label === 'snapshot' ? [] : ['--out', join(project.dir, 'out')];
    await check(project, `${label}.json`, line, ...project.from({ edge: NEXT_DUMP }), '--allow-missing-kinds', ...out);
    if (label !== 'snapshot') await checkFolder(project, label, out[1], (file) => /-(changes|cases)\.csv$/.test(file));
  });
});
