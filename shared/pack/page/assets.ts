import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'rolldown';

export interface Assets {
  script: string;
  style: string;
  /** The pack's README.txt. */
  guide: string;
}

/** Compiles the page for browsers. In a bundle, scripts/build-page.ts puts the result in place of this module. */
export async function pageAssets(): Promise<Assets> {
  const { output } = await build({
    input: join(import.meta.dirname, 'main.tsx'),
    transform: { target: ['chrome122', 'firefox131', 'safari18.4'] },
    output: { format: 'iife', minify: true },
    write: false,
  });
  const read = (name: string): Promise<string> => readFile(join(import.meta.dirname, name), 'utf8');
  return { script: output[0].code, style: await read('page.css'), guide: await read('README.txt') };
}
