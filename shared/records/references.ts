import pMap from 'p-map';
import { decodeObject, type Entry, isFileKey, objectKey } from '../ledger/format.ts';
import type { Store } from '../ledger/store.ts';
import type { OtherEvent } from '../queries/entries.ts';
import type { Fleet, LateSnapshot, Manifest, SnapshotRecord } from './fleet.ts';
import type { RunEvent } from './run-record.ts';

/** A stored file that is referred to, and how to find those that it refers to in turn. */
interface Reference {
  key: string;
  within?(content: never): Reference[];
}

function holding(hash: string | null | undefined, within?: Reference['within']): Reference[] {
  return hash ? [{ key: objectKey(hash), within }] : [];
}

function objects(...hashes: (string | null | undefined)[]): Reference[] {
  return hashes.flatMap((hash) => holding(hash));
}

function manifestReferences(hash: string): Reference[] {
  return holding(hash, (parts: Manifest) => objects(...Object.values(parts)));
}

function snapshotReferences({ manifest, memory, judgement }: SnapshotRecord): Reference[] {
  return [...manifestReferences(manifest), ...objects(memory, judgement.findings, judgement.profile, judgement.policy)];
}

function fleetReferences({ policy, late, clusters }: Fleet): Reference[] {
  return [
    ...objects(policy, ...clusters.map(({ fleetFindings }) => fleetFindings)),
    ...holding(late, (all: LateSnapshot[]) => all.flatMap(({ snapshot }) => snapshotReferences(snapshot))),
    ...clusters.flatMap(({ snapshot }) => (snapshot ? snapshotReferences(snapshot) : [])),
  ];
}

function eventReferences(event: RunEvent | OtherEvent): Reference[] {
  switch (event.kind) {
    case 'run': {
      const taken = event.clusters.flatMap((each) => ('reason' in each ? [] : each));
      const diffs = taken.flatMap(({ changes, sideChanges }) => [changes, sideChanges]);
      return [...objects(event.policy, ...diffs), ...taken.flatMap(({ manifest }) => manifestReferences(manifest))];
    }
    case 'report':
      return [...objects(event.model), ...event.documents.map(({ key }) => ({ key }))];
    case 'review-start':
      return objects(event.population);
    case 'review-import':
      return [...objects(event.decisions), ...event.sheets.map(({ document }) => ({ key: document }))];
    case 'review-sign-off':
      return objects(event.result, event.policy);
    default:
      return [];
  }
}

/** Returns a function that lists the files on which an entry rests, but for those that it has listed before. */
export function referencesIn(store: Store): (entry: Entry) => Promise<string[]> {
  const seen = new Set<string>();
  async function follow({ key, within }: Reference, keys: string[]): Promise<void> {
    if (seen.has(key)) return;
    seen.add(key);
    keys.push(key);
    const bytes = within && isFileKey(key) && (await store.read(key));
    // An object that is lost or edited is for `verify` to report, by its check of the listed files.
    const inner = bytes ? await decodeObject<never>(key, bytes).then(within, () => []) : [];
    await pMap(inner, (reference) => follow(reference, keys), { concurrency: 8 });
  }
  return async ({ state, event }) => {
    const keys: string[] = [];
    const references = [...holding(state, fleetReferences), ...eventReferences(event as RunEvent | OtherEvent)];
    for (const reference of references) await follow(reference, keys);
    return keys;
  };
}
