import { type Entry, entryKey, objectKey } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { matchRetention } from '../ledger/s3-retention.ts';
import { fleetAfter, lateSnapshots } from '../records/fleet.ts';
import { referencesIn } from '../records/references.ts';

/** The entries that vouch for the snapshots in force after an entry. */
async function entriesBehind(ledger: Ledger, entry: Entry): Promise<string[]> {
  const fleet = await fleetAfter(ledger, entry);
  const holders = [...fleet.clusters, ...(await lateSnapshots(ledger, fleet))];
  return holders.flatMap(({ snapshot }) => (snapshot ? entryKey(snapshot.run) : []));
}

/** Locks whatever the entries from `first` to `last` rely on for as long as the newest entry that relies on it. */
export async function extendRetention(ledger: Ledger, first: number, last: number): Promise<number> {
  const filesBehind = referencesIn(ledger.store);
  const locked = new Set<string>();
  let extended = 0;
  for (let seq = last; seq >= first; seq--) {
    const entry = await ledger.entry(seq);
    const files = await filesBehind(entry);
    const entries = entry.state && files.includes(objectKey(entry.state)) ? await entriesBehind(ledger, entry) : [];
    const keys = [...new Set([...Object.keys(entry.files), ...files, ...entries])].filter((key) => !locked.has(key));
    if (keys.length > 0) extended += await matchRetention(ledger.store.location, entryKey(seq), keys);
    for (const key of keys) locked.add(key);
  }
  return extended;
}
