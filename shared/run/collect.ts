import pMap from 'p-map';
import { InputError } from '../input/errors.ts';
import type { Files } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Part } from '../rbac/snapshot.ts';
import type { NotTaken } from '../records/events.ts';
import type { Manifest } from '../records/fleet.ts';
import { NoDumpError, type Reading, type ReadOptions, type Source, UnreadableError } from '../sources/source.ts';
import { admit, whyRefused } from './admit.ts';
import { type Assessed, assess, type Collected } from './assess.ts';
import { clusterRead, type Run, type Task } from './plan.ts';

export type Reader = (source: Source, options: ReadOptions) => Promise<Reading>;

/** What a worker hands to the step that closes the run: hashes and counts, never a snapshot. */
export type Outcome = { name: string } & (
  | { failed: NotTaken; badInput?: true }
  | { collected: Collected; assessed: Assessed; files: Files }
);

/** One cluster's share of a run: collect, store, diff and check. A cluster that cannot be read is a result. */
export async function collect(ledger: Ledger, run: Run, task: Task, read: Reader, now: () => Date): Promise<Outcome> {
  const { target } = task;
  const { name } = target;
  const unreadable = (reason: string): Outcome & { failed: NotTaken } => ({
    name,
    failed: { status: 'unreadable', reason },
  });
  if ('unreachable' in target) return unreadable(target.unreachable);
  let reading: Reading;
  try {
    reading = await read(target.source, { now, ownerKey: run.policy.checks.ownerKey, timeoutMs: run.timeoutMs });
  } catch (error) {
    if (error instanceof NoDumpError && clusterRead(task).snapshot)
      return { name, failed: { status: 'no-dump', reason: error.message } };
    if (error instanceof InputError) return { ...unreadable(error.message), badInput: true };
    if (error instanceof UnreadableError) return unreadable(error.message);
    throw error;
  }
  const before = clusterRead(task, reading);
  const refusal = whyRefused(reading, before, run);
  if (refusal) return unreadable(refusal);

  const batch = ledger.batch();
  return batch.overlapping(async (objects) => {
    const known = before.snapshot ? await objects.get(before.snapshot.manifest) : {};
    const { snapshot, ...facts } = await admit(objects, reading, before.snapshot, known, run);
    const present = Object.entries(snapshot).filter(([, content]) => content !== undefined);
    const stored = await pMap(present as [Part, never][], async ([part, content]) => [
      part,
      await objects.put(part, content, [known[part]]),
    ]);
    const parts: Manifest = Object.fromEntries(stored);
    const collected: Collected = { ...facts, parts, platform: snapshot.server?.platform ?? null };
    const inHand = { ...Object.fromEntries(present), rbac: snapshot.rbac };
    const assessed = await assess({ ledger, objects, run, before, collected, now: now(), inHand });
    return { name, collected, assessed, files: batch.files };
  });
}
