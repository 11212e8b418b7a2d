import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateCluster } from '../generate.ts';
import type { Bench } from '../measure.ts';

const CLUSTERS = 14;
const NAMESPACES = 1000;
const VERDICTS = ['keep', 'keep', 'revoke', 'except'];

/** A whole review of about 200,000 grants, in which clusters share little and half of the rows need proof. */
export async function run(bench: Bench) {
  const from = Array.from({ length: CLUSTERS }, (_, index) => {
    const items = generateCluster(NAMESPACES, bench.seed + index);
    writeFileSync(join(bench.dir, `${index}.json`), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    return ['--from', `cluster-${index}=${index}.json`];
  }).flat();
  const once = { runs: 1 };
  await bench.cli(`snapshot, ${CLUSTERS} clusters`, ['snapshot', ...from], once);

  const period = new Date().toISOString().slice(0, 7);
  const started = await bench.cli('review start', ['review', 'start', '--period', period, '--json'], once);
  const { grants, rows, sheets } = JSON.parse(readFileSync(started.output, 'utf8'));
  console.log(`  ${grants} grants in ${rows} rows`);

  let count = 0;
  const blank = readFileSync(join(bench.dir, sheets[0].file), 'utf8');
  const filled = blank.replace(/^(row-.*?),,,,/gm, (_, row) => `${row},${VERDICTS[count++ % 4]},rita@example.com,,`);
  writeFileSync(join(bench.dir, 'filled.csv'), filled);
  await bench.cli('review import, every row', ['review', 'import', 'filled.csv'], once);
  await bench.cli('snapshot again', ['snapshot', ...from], once);
  await bench.cli('review status', ['review', 'status'], once);
  await bench.cli('review sign-off', ['review', 'sign-off', '--by', 'ciso@example.com'], once);
}
