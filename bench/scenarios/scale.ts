import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateCluster } from '../generate.ts';
import type { Bench } from '../measure.ts';
import { snapshotOfServer } from './snapshot.ts';

/** A first run over so many small clusters, read from files, and the queries that follow it. */
async function fleet(bench: Bench, size: number) {
  const clusters = Array.from({ length: size }, (_, index) => {
    const from = `cluster-${index}.json`;
    writeFileSync(
      join(bench.dir, from),
      JSON.stringify({ kind: 'List', items: generateCluster(10, bench.seed + index) }),
    );
    return { name: `cluster-${index}`, from };
  });
  writeFileSync(join(bench.dir, 'rbac-ledger.yaml'), JSON.stringify({ store: 'fleet', clusters }));
  const prepare = () => rmSync(join(bench.dir, 'fleet'), { recursive: true, force: true });
  const first = await bench.cli(`snapshot, baseline, ${size} clusters of 184 objects`, ['snapshot'], {
    runs: 1,
    prepare,
  });
  for (const command of ['snapshot', 'findings', 'who-can get secrets']) {
    await bench.cli(`${command}, ${size} clusters`, command.split(' '), { runs: 1 });
  }
  return first;
}

export async function run(bench: Bench) {
  const large = await snapshotOfServer(bench, 1000, false);
  const huge = await snapshotOfServer(bench, 10_000, false);
  bench.target('ten times the objects, times the time', huge.seconds / large.seconds, 12);
  bench.target('peak memory', huge.megabytes, 2048, ' MB');

  const [hundred, thousand] = [await fleet(bench, 100), await fleet(bench, 1000)];
  bench.target('ten times the clusters, times the time', thousand.seconds / hundred.seconds, 12);
  bench.target('peak memory', thousand.megabytes, 1024, ' MB');
}
