import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Counts } from '../rbac/diff.ts';
import type { Origin } from '../sources/source.ts';

export interface Taken {
  /** `late`: a newer snapshot was already on record, so this one changes and resolves nothing. */
  status: 'baseline' | 'compared' | 'late';
  takenAt: string;
  origin: Origin;
  manifest: string;
  counts: Counts;
  /** The object that lists the added, removed and changed grants, if there were any. */
  changes: string | null;
  /** The object that lists the changed guardrails and moved expiries, if there were any. */
  sideChanges?: string;
  /** When the snapshot that it was compared with was taken. */
  previousAt: string | null;
}

export interface NotTaken {
  /** `no-dump`: nothing new was in the inbox, which is a fault only once the last snapshot is stale. */
  status: 'unreadable' | 'no-dump';
  reason: string;
}

export type RunCluster = { id: string; name: string } & (Taken | NotTaken);

export interface RunHeader {
  /** A run with the same id lands once. */
  id: string;
  trigger: 'manual' | 'schedule' | 'recheck';
  reason?: string;
  /** Who or what started it. */
  by: string;
  /** For a schedule, when it was due. No entry of this run can be older. */
  startedAt: string;
}

export interface RunEvent extends RunHeader {
  kind: 'run';
  policy: string;
  catalogue: number;
  clusters: RunCluster[];
}

export function isRun(entry: Entry): entry is Entry<RunEvent> {
  return entry.event.kind === 'run';
}

/** The entries recorded from an instant on, up to the head or an earlier entry. */
export async function* entriesSince(
  ledger: Ledger,
  head: Entry | null,
  instant: string,
  last = head?.seq ?? 0,
): AsyncGenerator<Entry> {
  if (!head) return;
  const justBefore = new Date(Date.parse(instant) - 1).toISOString();
  yield* ledger.entries((await ledger.seqAt(justBefore, head)) + 1, last);
}

export async function findRun(
  ledger: Ledger,
  head: Entry | null,
  { id, startedAt }: RunHeader,
): Promise<Entry<RunEvent> | undefined> {
  for await (const entry of entriesSince(ledger, head, startedAt))
    if (isRun(entry) && entry.event.id === id) return entry;
  return undefined;
}
