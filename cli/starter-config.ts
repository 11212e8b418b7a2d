import { readFile } from 'node:fs/promises';

/** The config that `init` writes. scripts/bundle.ts copies the file into the bundle. */
export function readStarterConfig(): Promise<string> {
  return readFile(new URL('starter-config.yaml', import.meta.url), 'utf8');
}
