import { rm } from 'node:fs/promises';
import { build } from 'esbuild';

// CommonJS libraries expect these, and an ES module has none of them.
const SHIMS = [
  "import { createRequire as shimRequire } from 'node:module';",
  'const require = shimRequire(import.meta.url), __filename = import.meta.filename, __dirname = import.meta.dirname;',
].join('');

/** Bundles entry points into a folder that runs by itself. Code behind a dynamic import goes in chunks of its own. */
export async function bundle(entryPoints: string[], outdir: string): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  await build({
    entryPoints,
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    minifySyntax: true,
    legalComments: 'linked',
    banner: { js: SHIMS },
    logLevel: 'warning',
  });
}
