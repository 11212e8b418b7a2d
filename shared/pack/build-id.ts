import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';

/**
 * A fingerprint of all the code that makes a pack's derived files: the shared source, and the versions of its libraries.
 * Unlike a version number, it cannot be left as it was. In a bundle, scripts/build-page.ts puts the result in place of this.
 */
export async function buildId(): Promise<string> {
  const source = join(import.meta.dirname, '..');
  const paths = (await readdir(source, { recursive: true })).filter((path) => /\.(tsx?|json|css|txt)$/.test(path));
  const digest = createHash('sha256');
  for (const path of [...paths.map((each) => each.replaceAll('\\', '/')).sort(), '../package-lock.json'])
    digest.update(`${path}\0`).update(await readFile(join(source, path)));
  return digest.digest('hex').slice(0, 16);
}
