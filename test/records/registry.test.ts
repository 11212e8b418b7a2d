import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The files in which the compiler finds an error, after some edits to a copy of the source. */
function failingFiles(edits) {
  const copy = mkdtempSync(join(tmpdir(), 'rbac-ledger-'));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  for (const name of ['shared', 'package.json', 'tsconfig.json'])
    cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  for (const [file, edit] of Object.entries(edits)) {
    const path = join(copy, 'shared', file);
    writeFileSync(path, edit(readFileSync(path, 'utf8')));
  }
  const { stdout } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), ['--pretty', 'false'], {
    cwd: copy,
    encoding: 'utf8',
  });
  return [...new Set(stdout.match(/^\S+(?=\(\d+,\d+\): error)/gm))];
}

const addField = (type, field) => (text) => text.replace(new RegExp(`interface ${type}\\b.*\\{`), `$& ${field};`);

test('a new field of a finding does not compile until it is stored', () => {
  const edits = { 'checks/finding.ts': addField('Finding', 'component?: string') };
  expect(failingFiles(edits)).toEqual(['shared/records/stored-findings.ts']);
});

test.each([
  [
    'an event',
    { 'records/registry.ts': (text) => text.replace('| RunEvent', "$& | { kind: 'retract'; of: Ref<'snapshot'> }") },
  ],
  ['a reference in an event', { 'records/events.ts': addField('MailEvent', "body?: Ref<'document'>") }],
  ['a reference deep in an object', { 'records/fleet.ts': addField('Evaluation', "paths?: Ref<'profile'>") }],
])('%s that verify would not follow does not compile', (_, edits) => {
  expect(failingFiles(edits)).toContain('shared/records/registry.ts');
});

test('an object of a kind that is not registered cannot be stored, nor a plain string read', () => {
  const using = (call) => (text) => `${text}\nexport const use = (ledger: Ledger) => ${call};\n`;
  const edits = {
    'run/plan.ts': using("ledger.batch().put('paths', [])"),
    'run/close.ts': using("ledger.get('5050')"),
  };
  expect(failingFiles(edits).sort()).toEqual(['shared/run/close.ts', 'shared/run/plan.ts']);
});

test('every report that a release stored fits the stored type', () => {
  const reports = ['store-format-1', 'store-0.1.0-reports'].flatMap((store) => {
    const folder = join(ROOT, 'test/fixtures', store, 'objects');
    const objects = readdirSync(folder).map((name) =>
      JSON.parse(gunzipSync(readFileSync(join(folder, name))).toString()),
    );
    return objects.flatMap(({ kind, content }) => (kind === 'report' ? content : []));
  });
  expect(reports).toHaveLength(3);
  const withReports = (text) => `${text}\nexport const stored: Report[] = ${JSON.stringify(reports)};\n`;
  expect(failingFiles({ 'records/report.ts': withReports })).toEqual([]);
  const withNewField = (text) => addField('Report', 'paths: string[]')(withReports(text));
  expect(failingFiles({ 'records/report.ts': withNewField })).toContain('shared/records/report.ts');
});
