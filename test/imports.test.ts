import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('..', import.meta.url));

// Each folder may import from those before it, and not from one in the same row.
const LAYERS = [
  ['shared/input'],
  ['shared/rbac'],
  ['shared/guardrails'],
  ['shared/checks'],
  ['shared/governance'],
  ['shared/mail', 'shared/ledger'],
  ['shared/report', 'shared/sources'],
  ['shared/pipeline'],
  ['scripts', 'lambdas'],
  ['cli', 'cdk'],
];
const PURE = ['shared/input', 'shared/rbac', 'shared/guardrails', 'shared/checks', 'shared/governance'];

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

test('pure folders do no I/O and never read the clock', () => {
  const impure = SOURCES.filter(({ file }) => PURE.includes(folderOf(file))).filter(
    ({ text, imports }) =>
      imports.some((target) => /^(node:(?!crypto)|@aws-sdk|@kubernetes)/.test(target)) ||
      /Date\.now\(|new Date\(\)|DateTime\.(now|local)\(|process\./.test(text),
  );
  expect(impure.map(({ file }) => file)).toEqual([]);
});
