import { DateTime } from 'luxon';
import { LONGEST_FOLLOW_UP } from '../config/aws.ts';
import { parseSpan } from '../input/dates.ts';
import { literally } from '../input/pattern.ts';
import { type Entry, isEntryOf } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RunEvent, RunHeader, Since } from '../records/events.ts';
import { fleetAfter } from '../records/fleet.ts';
import { entriesSince } from '../records/ledger-index.ts';
import { isUnlisted } from '../run/discovery.ts';
import type { When } from '../timeline/fleet-state.ts';

/** What someone asks for. With no `since`, each cluster is compared with its last snapshot. */
export interface RecheckRequest {
  reason: string;
  since?: Since;
  /** Patterns of cluster names. None selects all. */
  clusters: string[];
  /** How long after this recheck each further one is due. */
  followUps: string[];
}

export interface FollowUp {
  /** The id of its run, so that it lands once. */
  id: string;
  /** The recheck's entry. */
  of: number;
  after: string;
  due: string;
}

export function isRecheck(entry: Entry): entry is Entry<RunEvent> {
  return isEntryOf(entry, 'run') && entry.event.trigger === 'recheck';
}

export function toWhen(since: Since | undefined): When | undefined {
  return !since || 'run' in since ? since : { time: new Date(since.time) };
}

export function recheckHeader(request: RecheckRequest): Pick<RunHeader, 'trigger' | 'reason' | 'since' | 'followUps'> {
  const { reason, since, followUps } = request;
  return { trigger: 'recheck', reason, since, followUps: [...new Set(followUps)] };
}

export function scheduledFollowUps({ seq, hash, recordedAt, event }: Entry<RunEvent>): FollowUp[] {
  return (event.followUps ?? []).map((after) => ({
    id: `follow-up-${seq}-${hash.slice(0, 8)}-${after.replace(' ', '')}`,
    of: seq,
    after,
    due: DateTime.fromISO(recordedAt, { zone: 'utc' }).plus(parseSpan(after)).toJSDate().toISOString(),
  }));
}

/**
 * The same clusters, by today's names, against the same starting point, so that whatever came back shows. If all have
 * been retired there is nothing left to check: the ledger records that, and null is returned.
 */
export async function takeFollowUp(
  ledger: Ledger,
  { id, of, after }: FollowUp,
  by: string,
  now: Date,
): Promise<RecheckRequest | null> {
  const { event } = (await ledger.entry(of)) as Entry<RunEvent>;
  const ids = new Set(event.clusters.map(({ id }) => id));
  const { clusters } = await fleetAfter(ledger, await ledger.head());
  const again = clusters.filter((cluster) => ids.has(cluster.id) && !cluster.retired && !isUnlisted(cluster));
  if (again.length === 0) {
    await ledger.append(now, async () => ({ event: { kind: 'follow-up-dropped', id, of, by } }));
    return null;
  }
  return {
    reason: `Follow-up ${after} after run ${of}: ${event.reason}`,
    since: event.since ?? { run: Math.max(of - 1, 1) },
    clusters: again.map(({ name }) => literally(name)),
    followUps: [],
  };
}

/** The follow-ups that have not run, soonest first. Those of rechecks older than twice the longest delay are dropped. */
export async function pendingFollowUps(ledger: Ledger, now: Date): Promise<FollowUp[]> {
  const oldest = new Date(now.getTime() - 2 * parseSpan(LONGEST_FOLLOW_UP).toMillis()).toISOString();
  const pending = new Map<string, FollowUp>();
  for await (const entry of entriesSince(ledger, await ledger.head(), oldest)) {
    if (isEntryOf(entry, 'follow-up-dropped')) pending.delete(entry.event.id);
    if (!isRecheck(entry)) continue;
    pending.delete(entry.event.id);
    for (const followUp of scheduledFollowUps(entry)) pending.set(followUp.id, followUp);
  }
  return [...pending.values()].sort((a, b) => Date.parse(a.due) - Date.parse(b.due));
}
