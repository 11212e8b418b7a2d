import type { Plugin } from 'rolldown';
import { pageAssets } from '../shared/pack/page/assets.ts';

/** Compiles the evidence pack's page at build time, so that a bundle needs neither the bundler nor the sources. */
export const inlinePage: Plugin = {
  name: 'inline-page',
  load: {
    filter: { id: /pack[\\/]page[\\/]assets\.ts$/ },
    handler: async () => `export async function pageAssets() { return ${JSON.stringify(await pageAssets())}; }`,
  },
};
