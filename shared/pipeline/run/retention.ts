import pMap from 'p-map';
import { type Entry, entryKey, objectKey } from '../../ledger/format.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { matchRetention } from '../../ledger/s3-retention.ts';
import { fleetAfter, lateSnapshots, type Manifest } from '../state/fleet.ts';

/**
 * Every file needed to answer a query as of an entry, with the entries that vouch for its snapshots. `seen` holds the
 * keys that need no second look, so that a state or manifest which many entries share is read once.
 */
async function keysBehind(ledger: Ledger, entry: Entry, seen: Set<string>): Promise<string[]> {
  const own = Object.keys(entry.files);
  if (!entry.state || seen.has(objectKey(entry.state))) return own;
  const fleet = await fleetAfter(ledger, entry);
  const snapshots = [...fleet.clusters, ...(await lateSnapshots(ledger, fleet))].flatMap((each) => each.snapshot ?? []);
  const manifests = new Set(snapshots.map(({ manifest }) => manifest).filter((hash) => !seen.has(objectKey(hash))));
  const parts = await pMap(manifests, (hash) => ledger.get<Manifest>(hash), { concurrency: 32 });
  const hashes = [
    ...[entry.state, fleet.policy, fleet.late, ...manifests],
    ...parts.flatMap((manifest) => Object.values(manifest)),
    ...fleet.clusters.map(({ fleetFindings }) => fleetFindings),
    ...snapshots.flatMap(({ judgement }) => [judgement.findings, judgement.profile, judgement.policy]),
  ];
  return [
    ...own,
    ...hashes.flatMap((hash) => (hash ? objectKey(hash) : [])),
    ...snapshots.map(({ run }) => entryKey(run)),
  ];
}

/** Locks whatever the entries from `first` to `last` rely on for as long as the newest entry that relies on it. */
export async function extendRetention(ledger: Ledger, first: number, last: number): Promise<number> {
  const seen = new Set<string>();
  let extended = 0;
  for (let seq = last; seq >= first; seq--) {
    const keys = [...new Set(await keysBehind(ledger, await ledger.entry(seq), seen))].filter((key) => !seen.has(key));
    if (keys.length > 0) extended += await matchRetention(ledger.store.location, entryKey(seq), keys);
    for (const key of keys) seen.add(key);
  }
  return extended;
}
