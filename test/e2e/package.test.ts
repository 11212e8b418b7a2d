import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { runProgram } from '../support/bundle.ts';
import { newProject } from '../support/project.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

test('installed from its tarball, away from the checkout, it runs the demo', async () => {
  const { dir: cwd } = newProject();
  for (const name of ['package.json', 'dist'])
    cpSync(join(ROOT, name), join(cwd, 'package', name), { recursive: true });
  const packed = await runProgram('npm', ['pack', './package', '--ignore-scripts', '--silent'], { cwd });
  expect(
    (await runProgram('npm', ['install', '--offline', '--prefix', cwd, `./${packed.out.trim()}`], { cwd })).code,
  ).toBe(0);

  const { code, out, err } = await runProgram(join(cwd, 'node_modules/.bin/rbac-ledger'), ['demo'], { cwd });
  expect([code, err]).toEqual([0, '']);
  const paths = out.match(/\S+\.(pdf|html)$/gm);
  expect(paths.map((path) => existsSync(path))).toEqual([true, true, true]);
});
