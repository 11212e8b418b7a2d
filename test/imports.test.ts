import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

// Each folder may import from those before it, and not from one in the same row.
const LAYERS = [
  ['shared/input'],
  ['shared/rbac'],
  ['shared/identity', 'shared/guardrails'],
  ['shared/checks'],
  ['shared/governance'],
  ['shared/ledger'],
  ['shared/sources'],
  ['shared/records'],
  ['shared/config'],
  ['shared/run'],
  ['shared/timeline'],
  ['shared/tables'],
  ['shared/documents'],
  ['shared/delivery', 'shared/queries'],
  ['shared/review', 'shared/reclaim'],
  ['shared/report'],
  ['shared/pack', 'shared/alerts'],
  ['shared/recheck'],
  ['scripts', 'lambdas'],
  ['cli', 'cdk'],
];
const PURE = ['input', 'rbac', 'identity', 'guardrails', 'checks', 'governance', 'tables'].map(
  (name) => `shared/${name}`,
);

const folderOf = (path) => LAYERS.flat().find((folder) => path.startsWith(`${folder}/`));
const rank = (folder) => LAYERS.findIndex((row) => row.includes(folder));

const SOURCES = ['shared', 'scripts', 'lambdas', 'cli', 'cdk'].flatMap((top) =>
  readdirSync(join(ROOT, top), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => {
      const text = readFileSync(join(ROOT, top, name), 'utf8');
      const imports = [...text.matchAll(/(?:from |import\()'([^']+)'/g)].map(([, target]) => target);
      return { file: join(top, name), text, imports };
    }),
);

test('imports run one way', () => {
  const wrong = SOURCES.flatMap(({ file, imports }) =>
    imports.flatMap((target) => {
      const [from, to] = [file, relative('.', join(dirname(file), target))].map(folderOf);
      return !from || (target.startsWith('.') && to && to !== from && rank(to) >= rank(from))
        ? `${file} -> ${target}`
        : [];
    }),
  );
  expect(wrong).toEqual([]);
});

test('no file imports itself through others, even for a type', () => {
  const importsOf = new Map(
    SOURCES.map(({ file, imports }) => [
      file,
      imports.flatMap((target) => (target.startsWith('.') ? join(dirname(file), target) : [])),
    ]),
  );
  const done = new Set();
  const circles = [];
  function visit(file, path) {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file].join(' -> '));
    if (path.includes(file) || done.has(file)) return;
    for (const target of importsOf.get(file) ?? []) visit(target, [...path, file]);
    done.add(file);
  }
  for (const { file } of SOURCES) visit(file, []);
  expect(circles).toEqual([]);
});

test('no module keeps a cache, or any other state', () => {
  const stateful = /^(export )?(let \w+|const \w+(: [^=]+)? = (new (Weak)?(Map|Set)(<.*>)?\(\)|remembered\())/gm;
  expect(SOURCES.flatMap(({ file, text }) => text.match(stateful)?.map((line) => `${file}: ${line}`) ?? [])).toEqual(
    [],
  );
});

test('pure folders do no I/O and never read the clock', () => {
  const impure = SOURCES.filter(({ file }) => PURE.includes(folderOf(file))).filter(
    ({ text, imports }) =>
      imports.some((target) => /^(node:(?!crypto)|@aws-sdk|@kubernetes)/.test(target)) ||
      /Date\.now\(|new Date\(\)|DateTime\.(now|local)\(|process\./.test(text),
  );
  expect(impure.map(({ file }) => file)).toEqual([]);
});
