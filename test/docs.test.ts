import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checksPage } from '../scripts/checks-page.ts';

const DOCS = new URL('../docs/', import.meta.url);
const PAGES = [
  new URL('../README.md', DOCS),
  ...readdirSync(DOCS).flatMap((name) => (name.endsWith('.md') ? new URL(name, DOCS) : [])),
];

test('the list of checks is what `npm run generate:docs` writes', () => {
  expect(readFileSync(new URL('checks.md', DOCS), 'utf8')).toBe(checksPage());
});

test('every link leads somewhere, and the README leads to every page', () => {
  const links = (page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) => new URL(path, page));
  expect(
    PAGES.flatMap(links)
      .filter((link) => !existsSync(link))
      .map(String),
  ).toEqual([]);
  expect(links(PAGES[0]).map(String)).toEqual(expect.arrayContaining(PAGES.slice(1).map(String)));
});
