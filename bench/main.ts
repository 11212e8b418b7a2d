import { readdirSync } from 'node:fs';
import { cpus } from 'node:os';
import { openBench } from './measure.ts';

// Usage: npm run bench -- [SCENARIO...]. BENCH_SEED repeats an earlier run's inputs.
const all = readdirSync(new URL('scenarios', import.meta.url)).map((file) => file.replace(/\.ts$/, ''));
const asked = process.argv.slice(2);
const stray = asked.find((name) => name !== 'all' && !all.includes(name));
if (stray) throw new Error(`No scenario is called ${stray}. There are: ${all.join(', ')}, or all.`);

const seed = Number(process.env.BENCH_SEED ?? Math.floor(Math.random() * 1e6));
console.log(`Seed ${seed}; Node ${process.version}; ${cpus().length} x ${cpus()[0]?.model}`);
for (const name of asked.includes('all') ? all : asked.length > 0 ? asked : ['snapshot']) {
  console.log(`\n## ${name}`);
  const bench = openBench(seed);
  try {
    await (await import(`./scenarios/${name}.ts`)).run(bench);
  } finally {
    bench.close();
  }
}
if (asked.length === 0) console.log(`\nThe other scenarios: npm run bench -- all, or any of ${all.join(' ')}`);
