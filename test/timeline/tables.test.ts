import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import Papa from 'papaparse';
import { describe, expect, test } from 'vitest';
import { filesIn, readCsv } from '../support/evidence.ts';
import { allow, bind, clusterRole } from '../support/manifests.ts';
import { exception } from '../support/reports.ts';
import { CONFIG, newFleet, QUIET, subjectsOf } from './support.ts';

const HIDDEN = [
  { what: 'an escape', name: 'eve\u001b[2J', shown: 'eve\\u{1b}[2J' },
  { what: 'a direction mark', name: 'eve\u202egnp', shown: 'eve\\u{202e}gnp' },
  { what: 'a zero-width space', name: 'e\u200bve', shown: 'e\\u{200b}ve' },
  { what: 'a tag character', name: 'eve\u{e0041}', shown: 'eve\\u{e0041}' },
];
const FORMULAS = [';=1+1;', 'x;@SUM(1)', 'x; -1+1', 'x,=1+1', 'x";=1+1;"'];
const TERMS = '--owner ops@example.com --approver ciso@example.com --expires 90d --reason Needed'.split(' ');
const DECISION = 'Decision (keep / revoke / except)';

/** Each name reads secrets, by a binding that does not repeat it. */
function readers(names) {
  const bindings = names.map((name, index) => bind(`user:${name}`, 'reader', undefined, { name: `reader-${index}` }));
  return [...QUIET, clusterRole('reader', allow('get list', 'core', 'secrets')), ...bindings];
}

async function fleetOf(...names) {
  const fleet = newFleet();
  await fleet.on('10-31').snapshot({ prod: QUIET });
  await fleet.on('11-10').snapshot({ prod: readers(names) });
  return fleet.on('12-01');
}

async function printed(fleet, ...args) {
  const { code, out, err } = await fleet.run(...args);
  expect(code, err).toBe(0);
  return out;
}

async function written(fleet, ...args) {
  const out = fleet.newFolder();
  await fleet.json(...args, '--period', '2026-11', '--out', out);
  const files = filesIn(out).filter((file) => file.endsWith('.csv'));
  return files.map((file) => [file, readFileSync(join(out, file), 'utf8')]);
}

/** Each gives the name and text of every CSV file that a command makes. */
const WRITERS = Object.entries({
  findings: async (fleet) => [['findings', await printed(fleet, 'findings', '--format', 'csv')]],
  drafts: async (fleet) => [['draft', await printed(fleet, 'exceptions', 'draft', ...TERMS, '--format', 'csv')]],
  report: (fleet) => written(fleet, 'report'),
  pack: (fleet) => written(fleet, 'export'),
  'review sheets': (fleet) => written(fleet, 'review', 'start'),
});

const hiddenIn = (text) => text.replace(/^\uFEFF|\r?\n/g, '').match(/[\p{Cc}\p{Cf}]/gu) ?? [];

/** As a spreadsheet splits: a quote protects the delimiter only in a cell that starts with it. */
function cellsOf(text, delimiter) {
  const cell = new RegExp(`(?:^|${delimiter})((?:"(?:[^"]|"")*")?[^${delimiter}]*)`, 'g');
  return text.split(/\r?\n/).flatMap((line) => [...line.matchAll(cell)].map(([, content]) => content));
}

describe.each(WRITERS)('the CSV of %s', (_, filesOf) => {
  test('shows hidden characters as escapes', async () => {
    const files = await filesOf(await fleetOf(...HIDDEN.map(({ name }) => name)));
    expect(files.filter(([, text]) => hiddenIn(text).length > 0).map(([file]) => file)).toEqual([]);
    for (const { shown } of HIDDEN) expect(files.map(([, text]) => text).join('')).toContain(shown);
  });

  test.each([',', ';'])('has no formula when it is split on "%s"', async (delimiter) => {
    const files = await filesOf(await fleetOf(...FORMULAS));
    expect(files.map(([, text]) => text).join('')).toContain('1+1');
    for (const [file, text] of files) {
      const formulas = cellsOf(text, delimiter).filter((cell) => /^"?\s*[=+\-@]/.test(cell));
      expect(formulas, file).toEqual([]);
    }
  });
});

test('what the register and the roster say is escaped in a pack too', async () => {
  const fleet = newFleet();
  fleet.roster('e\u200bve@example.com,,sre,no');
  fleet.register(exception('EX-1', 'eve', '2027-01-31', { reason: 'On \u202ecall' }));
  await fleet.on('11-01').snapshot({ prod: QUIET });
  const pack = await fleet.on('12-01').pack('2026-11');
  expect(pack.rows('exceptions.csv')).toMatchObject([{ reason: 'On \\u{202e}call' }]);
  expect(pack.rows('grants/group-members.csv')).toMatchObject([{ member: 'user:e\\u{200b}ve@example.com' }]);
});

test("a YAML draft uses YAML's own escapes", async () => {
  const names = HIDDEN.map(({ name }) => name);
  const draft = await printed(await fleetOf(...names), 'exceptions', 'draft', ...TERMS, '--format', 'yaml');
  expect(hiddenIn(draft)).toEqual([]);
  expect(subjectsOf(load(draft)).sort()).toEqual(names.map((name) => `user:${name}`).sort());
});

describe.each([
  ...HIDDEN.map(({ what, name, shown }) => ({ what, name, others: ['eve', shown] })),
  { what: 'the text of an escape', name: 'e\\u{200b}ve', others: ['eve', 'e\u200bve'] },
  { what: 'a formula between semicolons', name: ';=1+1;', others: [";'=1+1;", '=1+1'] },
])('a name with $what, beside names that look like it,', ({ name, others }) => {
  const subject = `user:${name}`;

  test.each(['csv', 'yaml'])('is the only one that its %s draft covers', async (format) => {
    const fleet = await fleetOf(name, ...others);
    const { id } = (await fleet.findings('--check', 'secrets-read')).find((each) => each.subject === subject);
    const draft = await printed(fleet, 'exceptions', 'draft', '--id', id, ...TERMS, '--format', format);
    expect(hiddenIn(draft)).toEqual([]);
    fleet.configure({ ...CONFIG, exceptions: { file: fleet.write(`drafted.${format}`, draft) } });
    expect(subjectsOf(await fleet.findings('--status', 'excepted'))).toEqual([subject]);
  });

  test('is the only one that its row of a review sheet decides', async () => {
    const fleet = await fleetOf(name, ...others);
    const out = fleet.newFolder();
    await fleet.json('review', 'start', '--period', '2026-11', '--out', out);
    const rowsNow = async () => (await fleet.json('review', 'status', '--rows')).rows;
    const { id } = (await rowsNow()).find((row) => row.subject === subject);
    const decision = { [DECISION]: 'revoke', 'Reviewer (your email)': 'ciso@example.com' };
    const sheet = readCsv(join(out, filesIn(out)[0])).map((row) => (row.Row === id ? { ...row, ...decision } : row));
    await printed(fleet, 'review', 'import', fleet.write('returned.csv', Papa.unparse(sheet)));
    expect(subjectsOf((await rowsNow()).filter(({ state }) => state === 'to-remove'))).toEqual([subject]);
  });
});
