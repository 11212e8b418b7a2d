/** The names in a pack that the exporter, `verify` and the page all rely on. */
export const PAGE = 'index.html';
export const SUMS = 'SHA256SUMS';
export const SCOPE = 'pack.json';
/** Copies of stored files, under their own keys, so that this folder is a store. */
export const EVIDENCE = 'evidence';

/** What file managers leave in any folder that they show. */
export function isLitter(path: string): boolean {
  return /(^|\/)(\.DS_Store|Thumbs\.db|desktop\.ini)$/.test(path);
}

/** The digest of each path in a file that `sha256sum` wrote. */
export function parseSums(text: string): Map<string, string> {
  return new Map([...text.matchAll(/^([0-9a-f]{64}) [ *](.+)$/gm)].map(([, digest = '', path = '']) => [path, digest]));
}
