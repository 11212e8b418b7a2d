import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, expect, test } from 'vitest';
import { FORMULA, MARKUP, tellStory } from '../support/audit-story.ts';
import { launchChromium } from '../support/browser.ts';
import { BUNDLE, runProgram } from '../support/bundle.ts';
import { digest, filesIn, readCsv, resum } from '../support/evidence.ts';
import { bind } from '../support/manifests.ts';
import { newProject } from '../support/project.ts';

const { project, heads } = await tellStory();
const pack = join(project.dir, 'pack');
// From a copy of the bundle, which can reach neither the sources nor node_modules.
cpSync(dirname(BUNDLE), join(project.dir, 'dist'), { recursive: true });
project.write('dist/package.json', '{"type": "module"}');
const exported = await runProgram(
  process.execPath,
  ['dist/rbac-ledger.js', 'export', '--store', 'store', '--out', 'pack', '--period', '2026-11', '--at', '13'],
  { cwd: project.dir },
);
const address = pathToFileURL(join(pack, 'index.html')).href;

const browser = await launchChromium();
const page = await browser.newPage({ offline: true, viewport: { width: 1360, height: 900 } });
const mishaps = [];
page.on('request', (request) => request.url().startsWith(address) || mishaps.push(request.url()));
page.on('console', (message) => mishaps.push(message.text()));
page.on('pageerror', (error) => mishaps.push(error.message));

afterEach(async ({ task }) => {
  if (process.env.SCREENSHOTS)
    await page.screenshot({
      path: join(process.env.SCREENSHOTS, `${task.name.replace(/\W+/g, '-')}.png`),
      fullPage: true,
    });
  expect(mishaps.splice(0)).toEqual([]);
  expect(await page.locator('img, b').count()).toBe(0);
});
afterAll(async () => {
  await browser.close();
  project.remove();
});

async function open(hash = '') {
  await page.goto('about:blank');
  await page.goto(`${address}#${hash}`);
}

const rowsOf = (label) => page.getByRole('table', { name: label }).locator('tbody');
const textOf = (locator) => locator.innerText().then((text) => text.replace(/\s+/g, ' '));
const about = (name) => textOf(rowsOf('Who could').filter({ hasText: name }));
const namesIn = (label) => rowsOf(label).locator('th > a').allInnerTexts();

async function download() {
  const [file] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download CSV' }).click(),
  ]);
  return readCsv(await file.path());
}

test('a bundle makes the same pack as the sources', async () => {
  expect(exported).toMatchObject({ code: 0, out: expect.stringContaining(`Open ${join(pack, 'index.html')}`) });
  expect(await project.json('verify', pack)).toMatchObject({ ok: true });
});

test('who could read production secrets on 14 November, and who approved it, by keyboard alone', async () => {
  await open();
  while (!(await page.evaluate(() => document.activeElement.id === 'day'))) await page.keyboard.press('Tab');
  await page.keyboard.type('14');
  await page.getByRole('heading', { name: 'Who could read secrets in production on 14 November 2026?' }).waitFor();

  expect(await namesIn('Who could')).toEqual([
    MARKUP,
    'cert@example.com',
    'intruder',
    'temp@example.com',
    'us@example.com',
    'sre',
    'velero/velero',
    'system:masters',
  ]);
  expect(await about('sre')).toMatch(
    /ana@example.com bo@example.com .*Full control.*Approved EX-1, by ciso@example.com on 2026-11-10/,
  );
  expect(await about('sre')).toContain(`On call ${MARKUP}`);
  expect(await about('velero')).toContain('Approved EX-2, by cto@example.com');
  expect(await about('temp@')).toMatch(/Namespace shop in prod-eu.*Nobody approved it/);
  expect(await about('intruder')).toContain('First seen 2026-11-14 15:00 UTC. Gone by 2026-11-14 18:00 UTC');
  expect(await about('cert@')).toContain('only those named tls');
  expect(await about('system:masters')).toContain('Kubernetes default');
  expect(await namesIn('Possibly also')).toEqual(['next@example.com']);
  expect(await textOf(page.getByRole('note'))).toMatch(
    /May be incomplete: 2 of 3 .*Not searched: staging.*prod-us is unreadable.*snapshot of 2026-11-12/,
  );
});

test('on each day it ends with the same subjects as who-can --at', async () => {
  for (let date = 10; date <= 20; date++) {
    const day = `2026-11-${date}`;
    await open(`day=${day}&clusters=`);
    const atEnd = (await download()).filter((row) => row['held that day'] === 'yes' && !row.timing.includes('Gone'));
    const answers = await Promise.all(
      ['get', 'list', 'watch'].map((verb) => project.json('who-can', verb, 'secrets', '--at', day)),
    );
    const pairs = (rows) => new Set(rows.map(({ cluster, subject }) => `${cluster} ${subject}`));
    expect(pairs(atEnd), day).toEqual(pairs(answers.flatMap(({ subjects, narrower }) => [...subjects, ...narrower])));
  }
});

test('another day has its own members and approvals', async () => {
  await open('day=2026-11-18');
  expect(await about('sre')).toMatch(/ana@example.com cy@example.com All of/);
  expect(await about('velero')).toContain('Approval expired EX-2');
  await page.getByLabel('Day').selectOption('2026-11-17');
  await expect.poll(() => about('sre')).toContain('bo@example.com (until 2026-11-17 09:00 UTC)');
  expect(await namesIn('Possibly also')).toEqual(['help@example.com']);
  await page.getByLabel('Day').selectOption('2026-11-05');
  await page.getByText('Not known: there is no snapshot').waitFor();
});

test('search finds a person through their group, and the download is the view, with no formula', async () => {
  await open('day=2026-11-14');
  await page.getByLabel('Search').fill('BO@example');
  await expect.poll(() => namesIn('Who could')).toEqual(['sre']);
  expect(await download()).toMatchObject([
    { members: 'ana@example.com; bo@example.com', approver: 'ciso@example.com' },
  ]);
  await page.getByLabel('Search').fill('<img');
  expect(await download()).toMatchObject([{ subject: `user:${MARKUP}`, 'made by': `'${FORMULA}` }]);
  await page.getByLabel('Search').fill('');
  await page.getByLabel('Clusters').selectOption('prod-eu');
  await page.getByLabel('Namespace').fill('shoop');
  await expect.poll(() => namesIn('Who could')).toEqual(['sre', 'velero/velero', 'system:masters']);
  expect(await textOf(page.getByRole('note'))).toContain('Check the spelling');
});

test('neither a search nor a misspelt address passes for "nobody"', async () => {
  await open('day=2026-11-14&search=zed');
  expect(await textOf(page.getByRole('note'))).not.toContain('A search cannot find');
  await open('day=2026-11-14&risk=secret-read');
  expect(await namesIn('Who could')).toContain('sre');

  const own = newProject();
  await own.snapshot({ prod: [bind('group:contractors', 'edit')] });
  const { page: file } = await own.json('export', '--out', join(own.dir, 'pack'));
  const other = await browser.newPage({ offline: true });
  await other.goto(`${pathToFileURL(file).href}#search=zed`);
  expect(await textOf(other.getByRole('note'))).toContain('whose members are not on record: contractors');
});

test('a name leads to its timeline, and Back returns', async () => {
  await open('day=2026-11-14');
  await page.getByRole('link', { name: 'temp@example.com' }).press('Enter');
  expect(await textOf(page.getByRole('table', { name: 'Timeline' }))).toMatch(
    /11-12 09:00 UTC Granted.*made by kubectl-create.*11-16 09:00 UTC Removed/,
  );
  expect(await page.evaluate(() => document.activeElement.tagName)).toBe('MAIN');
  await page.goBack();
  await page.getByRole('link', { name: 'bo@example.com' }).press('Enter');
  expect(await textOf(page.getByRole('table', { name: 'Timeline' }))).toMatch(
    /Already a member.*cluster-admin.*Group sre.*11-17 09:00 UTC Left group/,
  );
});

test.each([
  ['Changes', 'Changes', 6, /changed User help@example.com.*gained get on secrets/],
  ['Exceptions', 'Exceptions', 2, /EX-2 expired.*EX-1 active/],
  ['Privileged', 'Privileged subjects', 7, /us@example.com none none Reads secrets Nobody approved it/],
])('the tab %s', async (tab, label, count, text) => {
  await open('day=2026-11-14');
  await page.getByRole('link', { name: tab }).press('Enter');
  expect(await textOf(page.getByRole('table', { name: label }))).toMatch(text);
  expect(await download()).toHaveLength(await rowsOf(label).count());
  expect(await rowsOf(label).count()).toBe(count);
});

test('findings can be searched by risk', async () => {
  await open('tab=findings');
  await page.getByLabel('Risk').selectOption('Full control of the cluster');
  expect(await download()).toMatchObject([{ subject: 'group:sre', status: 'excepted', exception: 'EX-1' }]);
});

test('the proof is checked in the browser, against a hash from a mail', async () => {
  async function outcome(folder, hash) {
    await open('tab=proof');
    await page.getByLabel('Ledger hash').fill(hash);
    await page.getByLabel("This pack's folder").setInputFiles(folder);
    return textOf(page.getByRole('status').locator('.notice'));
  }
  const head = heads['2026-11-20T09:00:00Z'];
  const forged = join(project.dir, 'forged');
  cpSync(pack, forged, { recursive: true });
  const object = filesIn(forged).find((file) => file.endsWith('.gz'));
  writeFileSync(join(forged, object), 'edited');
  resum(forged);
  expect(await outcome(forged, head)).toContain(`FAILED. ${object} does not match the ledger`);
  expect(await outcome(pack, digest('other'))).toContain('No entry has your hash');
  expect(await outcome(pack, heads['2026-11-15T09:00:00Z'])).toContain(
    'does not vouch for the snapshots recorded later',
  );
  expect(await outcome(pack, head)).toMatch(/files match.*entry 13 of 13/);
  expect(await textOf(page.getByRole('region', { name: 'Gaps' }))).toContain(
    'prod-us was unreadable: 2026-11-13 to 2026-11-14',
  );
});

test('the page can neither run added script nor fetch', async () => {
  const html = readFileSync(join(pack, 'index.html'), 'utf8');
  const other = await browser.newPage({ offline: true });
  await other.goto(
    pathToFileURL(project.write('added.html', html.replace('</body>', '<script>window.ran = true</script>'))).href,
  );
  expect(await other.evaluate(() => [window.ran, document.title])).toEqual([
    undefined,
    'Kubernetes access: 2026-11 so far',
  ]);
  expect(
    await other.evaluate(() =>
      fetch('data:,x').then(
        () => 'fetched',
        () => 'refused',
      ),
    ),
  ).toBe('refused');
});

test('a person has one timeline and one privileged row under all their names, bounded by their membership', async () => {
  const own = newProject({ identity: { roster: 'roster.csv' }, maxAge: '35d' });
  const roster = (ana, bo) => `user,aliases,groups\nana@example.com,ana.k,${ana}\nbo@example.com,,${bo}\n`;
  const prod = [bind('group:sre', 'edit'), bind('user:ana.k', 'cluster-admin'), bind('user:Ana@Example.com', 'admin')];
  for (const [day, ana, bo] of [
    ['01', '', 'sre'],
    ['08', '', ''],
    ['12', 'sre', ''],
  ]) {
    own.write('roster.csv', roster(ana, bo));
    await own.at(`2026-12-${day}T09:00Z`).snapshot({ prod });
  }
  await own.at('2027-01-02').json('export', '--period', '2026-12', '--out', join(own.dir, 'pack'));
  const tab = await browser.newPage({ offline: true });
  async function rows(hash, label) {
    await tab.goto('about:blank');
    await tab.goto(`${pathToFileURL(join(own.dir, 'pack/index.html')).href}#${hash}`);
    const texts = await tab.getByRole('table', { name: label }).locator('tbody').allInnerTexts();
    return texts.map((text) => text.replace(/\s+/g, ' ').trim());
  }
  const ofEdit = (all) => all.filter((row) => row.includes('ClusterRole/edit')).map((row) => row.split(' prod ')[0]);

  for (const name of ['ana@example.com', 'ana.k']) {
    const timeline = await rows(`tab=subject&subject=user:${name}`, 'Timeline');
    expect(ofEdit(timeline)).toEqual(['2026-12-12 09:00 UTC Granted']);
    expect(timeline.join()).toMatch(/ClusterRole\/cluster-admin/);
    expect(timeline.join()).toMatch(/ClusterRole\/admin/);
  }
  expect(ofEdit(await rows('tab=subject&subject=user:bo@example.com', 'Timeline'))).toEqual([
    '2026-12-01 09:00 UTC In first snapshot',
    '2026-12-08 09:00 UTC Removed',
  ]);
  expect(await rows('tab=matrix&day=2026-12-10&search=ana@', 'Privileged subjects')).toEqual([
    expect.stringMatching(/^User ana@example.com as user:Ana@Example.com, user:ana.k Full control of the cluster/),
  ]);
  expect(await rows('tab=matrix&day=2026-12-13&search=ana.k', 'Privileged subjects')).toHaveLength(2);
  if (process.env.SCREENSHOTS) await tab.screenshot({ path: join(process.env.SCREENSHOTS, 'one-person.png') });
  await tab.close();
});
