import { readFile } from 'node:fs/promises';

/** The config that `init` or `demo` writes. scripts/bundle.ts copies the folder into the bundle. */
export function readShippedConfig(name: 'starter' | 'demo'): Promise<string> {
  return readFile(new URL(`configs/${name}.yaml`, import.meta.url), 'utf8');
}
