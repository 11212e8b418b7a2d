import type { Plugin } from 'rolldown';
import { buildId } from '../shared/pack/build-id.ts';
import { pageAssets } from '../shared/pack/page/assets.ts';

/** Compiles the evidence page and fingerprints the source at build time, so that a bundle needs neither a bundler nor the sources. */
export const inlinePage: Plugin = {
  name: 'inline-page',
  load: {
    filter: { id: /pack[\\/](page[\\/]assets|build-id)\.ts$/ },
    async handler(id) {
      const make = id.endsWith('build-id.ts') ? buildId : pageAssets;
      return `export async function ${make.name}() { return ${JSON.stringify(await make())}; }`;
    },
  },
};
