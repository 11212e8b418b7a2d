import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { allow, bind, clusterRole } from '../../test/support/manifests.ts';
import { generateCluster, RESOURCES, randomFrom, VERBS } from '../generate.ts';
import type { Bench } from '../measure.ts';

function list(bench: Bench, name: string, items: object[]) {
  const content = { apiVersion: 'v1', kind: 'List', items };
  writeFileSync(
    join(bench.dir, name),
    name.endsWith('.json') ? JSON.stringify(content) : dump(content, { noRefs: true }),
  );
  return name;
}

function questions(bench: Bench, namespaces: number) {
  const { below, pick } = randomFrom(bench.seed);
  const lines = Array.from({ length: 100_000 }, () => {
    const [group, resources] = pick(Object.entries(RESOURCES));
    const [resource, subresource] = pick(resources.split(' ')).split('/');
    const namespace = `ns-${below(namespaces)}`;
    const user = pick([
      `person-${below(namespaces * 2)}@example.com`,
      `system:serviceaccount:${namespace}:sa-${below(4)}`,
    ]);
    const resourceAttributes = {
      namespace,
      verb: pick(VERBS),
      group: group === 'core' ? '' : group,
      resource,
      subresource,
    };
    return JSON.stringify({
      user,
      groups: [`team-${below(namespaces / 4)}`, 'system:authenticated'],
      resourceAttributes,
    });
  });
  writeFileSync(join(bench.dir, 'questions.jsonl'), lines.join('\n'));
}

async function everyCommand(bench: Bench, namespaces: number) {
  const objects = generateCluster(namespaces, bench.seed);
  const clear = (name: string) => () => rmSync(join(bench.dir, name), { recursive: true, force: true });
  const time = (command: string, settings = {}) =>
    bench.cli(`${command.slice(0, 50)}, ${objects.length} objects`, command.split(' '), {
      codes: [0, 1],
      prepare: clear('out'),
      ...settings,
    });
  const month = new Date().toISOString().slice(0, 7);

  await time(`snapshot --from a=${list(bench, 'a.yaml', objects)}`, { prepare: clear('.rbac-ledger') });
  await time(`snapshot --from a=${list(bench, 'a.json', objects)}`, { prepare: clear('.rbac-ledger') });
  await time(`snapshot --from a=${list(bench, 'b.json', objects.slice(0, -10))}`, { runs: 1 });
  bench.target('can-i', (await time('can-i get pods -n ns-1 --as serviceaccount:ns-1/sa-1')).seconds, 0.5, ' s');
  bench.target('who-can', (await time('who-can get secrets -n ns-1')).seconds, 0.5, ' s');
  questions(bench, namespaces);
  bench.target('100,000 questions', (await time('can-i --batch questions.jsonl')).seconds, 3, ' s');
  for (const command of [
    'diff',
    'diff --since 1 --kept --json',
    'findings',
    'findings --json',
    'findings --format csv',
    'findings --format sarif',
    'exceptions',
    'explain serviceaccount:ns-1/sa-1',
    'guardrails',
    'history',
    'history serviceaccount:ns-1/sa-1',
    'cluster list',
    'verify',
    `report --period ${month} --out out`,
    'remind --out out',
    'export --out out',
  ]) {
    await time(command);
  }
  for (const command of [
    `review start --period ${month}`,
    'run --from a=b.json',
    'recheck --reason bench --from a=a.json',
  ]) {
    await time(`${command} --out out`, { runs: 1 });
  }
  await time('review status');
  const terms = '--owner a@example.com --approver b@example.com';
  const drafted = await time(`exceptions draft ${terms} --expires 7d`);
  copyFileSync(drafted.output, join(bench.dir, 'register.yaml'));
  for (const command of ['exceptions', 'findings', `exceptions renew ${terms} --expires 90d`])
    await time(`--exceptions register.yaml ${command}`);
  await time(`grant user:c@example.com --role edit -n ns-1 --for 8h ${terms}`);
  for (const command of ['cluster rename a b', 'cluster retire b']) await time(command, { runs: 1 });
}

async function hugeRules(bench: Bench) {
  const hundred = (prefix: string) => Array.from({ length: 100 }, (_, index) => `${prefix}${index}`);
  const subjects = Array.from({ length: 20_000 }, (_, index) => `user:person-${index}`);
  const cluster = (verb: string) => [
    clusterRole(
      'huge',
      allow(
        [...hundred('verb'), verb].join(' '),
        `core ${hundred('group').join(' ')}`,
        `secrets ${hundred('thing').join(' ')}`,
        hundred('name'),
      ),
    ),
    bind(subjects, 'huge'),
  ];
  const snapshot = (verb: string) => [
    'snapshot',
    '--store',
    'huge',
    '--from',
    `a=${list(bench, 'huge.json', cluster(verb))}`,
  ];
  await bench.cli('snapshot, a rule of 100 million requests, 20,000 holders', snapshot('get'), { runs: 1 });
  await bench.cli('snapshot, after that rule changed', snapshot('patch'), { runs: 1 });
  await bench.cli('diff, after that rule changed', ['diff', '--store', 'huge']);
}

export async function run(bench: Bench) {
  const node = await bench.program("Node's own start", [process.execPath, '-e', ''], { runs: 9 });
  bench.target(
    "--help, over Node's start",
    ((await bench.cli('--help', ['--help'], { runs: 9 })).seconds - node.seconds) * 1000,
    100,
    ' ms',
  );
  await bench.cli('demo', ['demo'], { runs: 1 });
  await bench.cli('init', ['init', '--config', 'new/rbac-ledger.yaml']);
  await bench.cli('templates', ['templates']);
  await everyCommand(bench, 100);
  await everyCommand(bench, 1000);
  await hugeRules(bench);
}
