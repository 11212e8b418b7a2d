import pMap from 'p-map';
import { messageOf } from '../input/errors.ts';
import { DOCUMENTS, decodeEntry, ENTRIES, type Entry, entryKey, OBJECTS, seqOf, sha256 } from './format.ts';
import type { Store } from './store.ts';

export interface Problem {
  file: string;
  problem: 'edited' | 'missing' | 'reordered' | 'unexpected' | 'head-not-found';
  message: string;
}

export interface Verification {
  ok: boolean;
  head: string | null;
  entries: number;
  files: number;
  problems: Problem[];
  /** Files that no entry lists. A run that crashed or is still going leaves them, and so does a cut tail. */
  uncovered: string[];
}

/** Checks the chain and every file that it lists. `knownHead` is the hash of any entry that must still be in it. */
export async function verify(store: Store, knownHead?: string): Promise<Verification> {
  const problems: Problem[] = [];
  const report = (file: string, problem: Problem['problem'], message: string): number =>
    problems.push({ file, problem, message });
  const listed = new Map<string, string>();
  const keys = await store.list(ENTRIES);
  let before: Entry | null = null;
  let expected = 1;
  let headFound = false;

  for (const key of keys) {
    const seq = seqOf(key);
    if (!seq) {
      report(key, 'unexpected', `${key} is not an entry of the ledger.`);
      continue;
    }
    if (seq > expected) {
      const more = seq > expected + 1 ? `, and so is each entry up to ${seq - 1}` : '';
      report(entryKey(expected), 'missing', `${entryKey(expected)} is missing${more}.`);
    }
    expected = seq + 1;
    const bytes = (await store.read(key)) ?? new Uint8Array();
    let entry: Entry;
    try {
      entry = decodeEntry(key, bytes);
    } catch (error) {
      report(key, 'edited', messageOf(error));
      before = null;
      continue;
    }
    if (entry.seq !== seq) report(key, 'reordered', `${key} holds entry ${entry.seq}.`);
    else if (before?.seq === seq - 1 && entry.previous !== before.hash) {
      report(
        entryKey(seq - 1),
        'edited',
        `${entryKey(seq - 1)} is not the entry that ${key} follows: one was replaced.`,
      );
    }
    headFound ||= entry.hash === knownHead;
    for (const [file, digest] of Object.entries(entry.files)) if (!listed.has(file)) listed.set(file, digest);
    before = entry;
  }
  if (knownHead && !headFound) {
    report(ENTRIES, 'head-not-found', `No entry has the hash ${knownHead}: the ledger was cut short or rewritten.`);
  }

  await pMap(
    listed,
    async ([file, digest]) => {
      const bytes = await store.read(file);
      if (!bytes) report(file, 'missing', `${file} is missing.`);
      else if (sha256(bytes) !== digest) report(file, 'edited', `${file} was edited: it does not match the ledger.`);
    },
    { concurrency: 16 },
  );
  return {
    ok: problems.length === 0,
    head: before?.hash ?? null,
    entries: keys.length,
    files: listed.size,
    problems: problems.sort((a, b) => (a.file < b.file ? -1 : 1)),
    uncovered: [...(await store.list(DOCUMENTS)), ...(await store.list(OBJECTS))].filter((file) => !listed.has(file)),
  };
}
