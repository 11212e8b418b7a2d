import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchChromium } from '../../test/support/browser.ts';
import { readCsv } from '../../test/support/evidence.ts';
import { generateCluster } from '../generate.ts';
import type { Bench } from '../measure.ts';

const CLUSTERS = 15;

/** Times each step until the browser has drawn its result. */
async function usePage(bench: Bench, file: string) {
  const browser = await launchChromium();
  const page = await browser.newPage({ offline: true });
  async function step(label: string, most: number, act: () => Promise<unknown>) {
    const started = performance.now();
    await act();
    await page.evaluate('new Promise((done) => requestAnimationFrame(() => setTimeout(done)))');
    bench.target(label, (performance.now() - started) / 1000, most, ' s');
  }
  const openTab = (name: string) => page.locator(`nav a:text-is("${name}")`).press('Enter');
  try {
    await step('open the page', 3, () => page.goto(pathToFileURL(file).href));
    await step('show every grant', 1, () => page.locator('#risk').selectOption(''));
    await step('search by subject', 0.5, () => page.locator('#search').fill('person-17'));
    await step('search by namespace', 0.5, () => page.locator('#namespace').fill('ns-17'));
    for (const field of ['#search', '#namespace']) await page.locator(field).fill('');
    for (const tab of ['Privileged', 'Findings', 'Timeline']) await step(`open ${tab}`, 1, () => openTab(tab));
    await step('one timeline', 0.5, () => page.locator('#subject').fill('group:team-1'));
    await openTab('Who could');
    await step('download every grant', 10, () =>
      Promise.all([page.waitForEvent('download'), page.locator('button:text("Download CSV")').click()]),
    );
  } finally {
    await browser.close();
  }
}

export async function run(bench: Bench) {
  const from = Array.from({ length: CLUSTERS }, (_, index) => {
    const items = generateCluster(1000, bench.seed + index);
    writeFileSync(join(bench.dir, `${index}.json`), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    return `--from=prod-${index}=${index}.json`;
  });
  await bench.cli(`snapshot of ${CLUSTERS} clusters`, ['snapshot', ...from], { runs: 1 });
  await bench.cli('export', ['export', '--out', 'pack'], { runs: 1 });
  await bench.cli('verify the pack', ['verify', 'pack'], { runs: 1 });
  const grants = ['people', 'service-accounts'].flatMap((name) =>
    readCsv(join(bench.dir, `pack/grants/${name}.csv`)),
  ).length;
  const file = join(bench.dir, 'pack/index.html');
  console.log(`${grants} grants, in a page of ${(statSync(file).size / 1e6).toFixed(1)} MB`);
  await usePage(bench, file);
}
