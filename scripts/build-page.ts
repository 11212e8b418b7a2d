import type { Plugin } from 'esbuild';
import { pageAssets } from '../shared/report/page/assets.ts';

/** Compiles the evidence pack's page at build time, so that a bundle needs neither esbuild nor the sources. */
export const inlinePage: Plugin = {
  name: 'inline-page',
  setup(build) {
    build.onLoad({ filter: /report[\\/]page[\\/]assets\.ts$/ }, async () => ({
      contents: `export async function pageAssets() { return ${JSON.stringify(await pageAssets())}; }`,
    }));
  },
};
