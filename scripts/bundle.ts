import { copyFile, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { build } from 'esbuild';
import { FONT_FILES } from '../shared/report/pdf/font-files.ts';
import { inlinePage } from './build-page.ts';

// CommonJS libraries expect these, and an ES module has none of them.
const SHIMS = [
  "import { createRequire as shimRequire } from 'node:module';",
  'const require = shimRequire(import.meta.url), __filename = import.meta.filename, __dirname = import.meta.dirname;',
].join('');

const { resolve } = createRequire(import.meta.url);

const ROBOTO = 'Roboto: Copyright 2011 The Roboto Project Authors (https://github.com/googlefonts/roboto-classic)';

/** What the PDF code reads from disk. Both fonts are under the Open Font License, which must travel with them. */
async function copyPdfFiles(outdir: string): Promise<void> {
  const fonts = join(outdir, 'fonts');
  await mkdir(fonts);
  for (const path of Object.values(FONT_FILES).flatMap(({ normal, bold }) => [normal, bold]))
    await copyFile(resolve(path), join(fonts, basename(path)));
  const licence = await readFile(resolve('@expo-google-fonts/noto-sans-sc/LICENSE_FONT'), 'utf8');
  await writeFile(join(fonts, 'OFL.txt'), `${ROBOTO}\nNoto Sans SC: ${licence}`);
  // fontkit looks for this beside the module that it was bundled into.
  await copyFile(resolve('unicode-properties/data.trie'), join(outdir, 'data.trie'));
}

/** Bundles entry points into a folder that runs by itself. Code behind a dynamic import goes in chunks of its own. */
export async function bundle(entryPoints: string[], outdir: string): Promise<void> {
  await rm(outdir, { recursive: true, force: true });
  const { metafile } = await build({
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
    define: { BUNDLED: 'true' },
    plugins: [inlinePage],
    metafile: true,
    logLevel: 'warning',
  });
  if (Object.keys(metafile.inputs).some((path) => path.endsWith('pdf/fonts.ts'))) await copyPdfFiles(outdir);
}
