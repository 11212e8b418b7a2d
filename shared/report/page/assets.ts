import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export interface Assets {
  script: string;
  style: string;
}

async function compile(file: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL(file, import.meta.url))],
    bundle: true,
    minify: true,
    write: false,
    format: 'iife',
    target: ['chrome110', 'firefox115', 'safari16'],
    logLevel: 'warning',
  });
  return outputFiles.map(({ text }) => text).join('');
}

/** Compiles the page for browsers. In a bundle, scripts/build-page.ts puts the result in place of this module. */
export async function pageAssets(): Promise<Assets> {
  return { script: await compile('./main.tsx'), style: await compile('./page.css') };
}
