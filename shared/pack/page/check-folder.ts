import type { EntryBody } from '../../ledger/format.ts';
import { EVIDENCE, isLitter, parseSums, SUMS } from './layout.ts';

export interface FolderCheck {
  problems: string[];
  files: number;
  /** The entry that has the hash which was given. */
  anchor?: EntryBody;
  /** An entry after that one changed what is on record of the fleet. */
  changedSince?: boolean;
}

async function hashFile(file: File): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', await file.arrayBuffer()));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** The part of `verify` that a browser can do, for a reader with no terminal: checksums, the chain and its files. */
export async function checkFolder(chosen: File[], head: string, known: string): Promise<FolderCheck> {
  const files = new Map(chosen.map((file) => [file.webkitRelativePath.replace(/^[^/]*\//, ''), file]));
  const listing = files.get(SUMS);
  if (!listing) return { problems: [`${SUMS} is missing. Choose the folder that holds this page.`], files: 0 };
  const sums = parseSums(await listing.text());
  const problems = [...sums.keys()].flatMap((path) => (files.has(path) ? [] : `${path} is missing.`));
  const digests = new Map<string, string>();
  for (const [path, file] of files) {
    if (path === SUMS || isLitter(path)) continue;
    digests.set(path, await hashFile(file));
    if (sums.get(path) !== digests.get(path)) problems.push(`${path} was ${sums.has(path) ? 'edited' : 'added'}.`);
  }

  const stored = [...digests.keys()].filter((path) => path.startsWith(`${EVIDENCE}/`)).sort();
  const isEntry = (path: string): boolean => path.startsWith(`${EVIDENCE}/ledger/`);
  const vouched = new Map<string, string>();
  let previous: string | null = null;
  let anchor: EntryBody | undefined;
  let changedSince = false;
  for (const path of stored.filter(isEntry)) {
    const entry: EntryBody | null = await new Response(files.get(path)).json().catch(() => null);
    if (entry?.previous !== previous) problems.push(`${path} does not follow the entry before it.`);
    for (const [key, digest] of Object.entries(entry?.files ?? {})) {
      if (!vouched.has(`${EVIDENCE}/${key}`)) vouched.set(`${EVIDENCE}/${key}`, digest);
    }
    previous = digests.get(path) ?? null;
    if (anchor && (entry?.state !== anchor.state || entry.event.kind === 'run')) changedSince = true;
    if (entry && previous === known) anchor = entry;
  }
  for (const path of stored.filter((each) => !isEntry(each))) {
    if (vouched.get(path) !== digests.get(path)) problems.push(`${path} does not match the ledger.`);
  }
  if (previous !== head) problems.push('The ledger in this folder does not end where this page says that it does.');
  if (known && !anchor)
    problems.push('No entry has your hash. Unless it is newer than this pack, the ledger was cut short or rewritten.');
  return { problems, files: digests.size, anchor, changedSince };
}
