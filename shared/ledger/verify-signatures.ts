import { ENTRIES, type Entry, entryKey } from './format.ts';
import { type Problem, problemWith } from './problem.ts';
import { holds, keyFingerprint, signedMessage } from './signature.ts';

export interface Trust {
  /** The public keys that may have signed, as entries spell them. With none, any key passes. */
  keys?: string[];
  /** The entry with which signing began. Those before it are vouched for by it, through the chain. */
  signedFrom?: number;
}

/** Consecutive entries that one key signed. A null key means that they are unsigned. */
export interface SignedRange {
  key: string | null;
  first: number;
  last: number;
}

/** Extends the ranges by one entry, and checks that its signature is the work of the key that it names. */
export function addSignature(ranges: SignedRange[], seq: number, { seal }: Entry): Problem[] {
  const { signature } = seal;
  if (signature && !holds(signature, signedMessage(seal.sha256))) {
    return [problemWith(entryKey(seq), 'bad-signature', 'has a signature that does not match it')];
  }
  const key = signature ? keyFingerprint(signature.publicKey) : null;
  const current = ranges.at(-1);
  if (current?.key === key) current.last = seq;
  else ranges.push({ key, first: seq, last: seq });
  return [];
}

/**
 * Unsigned entries at the start pass only when the user says where signing began. Otherwise a forger could replace the
 * ledger with an unsigned one, and wait for the next honest run to sign on top of it.
 */
export function untrusted(ranges: SignedRange[], { keys = [], signedFrom = 1 }: Trust): Problem[] {
  const trusted = keys.map(keyFingerprint);
  const problems = ranges.flatMap(({ key, first, last }, index): Problem[] => {
    const exempt = key === null ? index === 0 && (keys.length === 0 || last < signedFrom) : keys.length === 0;
    if (exempt || (key !== null && trusted.includes(key))) return [];
    const more = last > first ? `, and so is each entry up to ${last}` : '';
    if (key !== null) {
      return [problemWith(entryKey(first), 'bad-signature', `is signed by a key that was not given (${key})${more}`)];
    }
    const began =
      index === 0 && ranges.length > 1 ? `. If signing really began later, pass --signed-from ${last + 1}` : '';
    return [problemWith(entryKey(first), 'unsigned', `is unsigned${more}${began}`)];
  });
  const noneSigned = keys.length > 0 && problems.length === 0 && !ranges.some(({ key }) => key !== null);
  return noneSigned ? [problemWith(ENTRIES, 'unsigned', 'holds no signed entry')] : problems;
}
