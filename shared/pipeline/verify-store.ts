import { type Entry, isFileKey, objectKey } from '../ledger/format.ts';
import { getObject } from '../ledger/objects.ts';
import { type Store, StoreError } from '../ledger/store.ts';
import { type Verification, type VerifyOptions, verify } from '../ledger/verify.ts';
import type { Fleet, LateSnapshot, Manifest, SnapshotRecord } from './fleet.ts';
import { isRun } from './run-record.ts';

/** An object that is referred to, and how to find those that it refers to in turn. */
interface Reference {
  hash: string | null;
  within?(content: never): Reference[];
}

function manifestReference(hash: string): Reference {
  return { hash, within: (parts: Manifest) => Object.values(parts).map((part) => ({ hash: part })) };
}

function snapshotReferences({ manifest, judgement }: SnapshotRecord): Reference[] {
  const { findings, profile, policy } = judgement;
  return [manifestReference(manifest), { hash: findings }, { hash: profile }, { hash: policy }];
}

function fleetReferences({ policy, late, clusters }: Fleet): Reference[] {
  return [
    { hash: policy },
    { hash: late, within: (all: LateSnapshot[]) => all.flatMap(({ snapshot }) => snapshotReferences(snapshot)) },
    ...clusters.flatMap(({ snapshot, fleetFindings }) => [
      { hash: fleetFindings },
      ...(snapshot ? snapshotReferences(snapshot) : []),
    ]),
  ];
}

function entryReferences(entry: Entry): Reference[] {
  const state = { hash: entry.state, within: fleetReferences };
  if (!isRun(entry)) return [state];
  const taken = entry.event.clusters.flatMap((each) => ('reason' in each ? [] : each));
  const results = taken.flatMap(({ manifest, changes }) => [manifestReference(manifest), { hash: changes }]);
  return [state, { hash: entry.event.policy }, ...results];
}

/** The stored files that a report's, a review's or any other event names, by key or by hash. */
export function filesNamedIn(value: unknown, stored: (key: string) => boolean): string[] {
  if (typeof value === 'string') return isFileKey(value) ? [value] : [objectKey(value)].filter(stored);
  return typeof value === 'object' && value ? Object.values(value).flatMap((each) => filesNamedIn(each, stored)) : [];
}

/** Verifies a store, and that no entry rests on a file which the ledger had not vouched for by then. */
export function verifyStore(store: Store, options: Omit<VerifyOptions, 'uses'> = {}): Promise<Verification> {
  const seen = new Set<string>();
  async function follow({ hash, within }: Reference, keys: string[]): Promise<void> {
    const key = objectKey(String(hash));
    if (!hash || seen.has(hash)) return;
    seen.add(hash);
    keys.push(key);
    if (!within || !isFileKey(key)) return;
    // An object that is lost or edited is reported as that, by the check of the listed files.
    const content = await getObject<never>(store, hash).catch((error: unknown) => {
      if (error instanceof StoreError && !error.cause) return null;
      throw error;
    });
    await Promise.all((content ? within(content) : []).map((reference) => follow(reference, keys)));
  }
  return verify(store, {
    ...options,
    async uses(entry, stored) {
      // A run holds text from clusters and users, which must not be taken for a reference.
      const keys = isRun(entry) ? [] : filesNamedIn(entry.event, stored);
      for (const reference of entryReferences(entry)) await follow(reference, keys);
      return keys;
    },
  });
}
