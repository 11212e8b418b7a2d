import type { Entry, Event } from '../ledger/format.ts';
import { formatCount, formatList } from '../rbac/describe.ts';
import { bindingName } from '../rbac/snapshot.ts';
import { entriesSince } from '../records/ledger-index.ts';
import { selectedClusters, type View } from '../timeline/view.ts';

/** All that the ledger records beside runs, and the claims that come before each mail. */
type OtherEvent = Exclude<Event, { kind: 'run' | 'mail-claim' }>;

export interface OtherEntry extends Pick<Entry, 'seq' | 'recordedAt' | 'hash'> {
  kind: string;
  by: string | null;
  description: string;
}

function describeEvent(event: OtherEvent): string {
  switch (event.kind) {
    case 'retire':
      return `${event.name}: ${event.reason}`;
    case 'rename':
      return `${event.name} became ${event.to}`;
    case 'report':
      return event.amendment > 0 ? `${event.name}, amendment ${event.amendment}` : event.name;
    case 'mail':
      return `${event.subject}: ${event.sent.length} sent, ${event.failed.length} failed`;
    case 'reclaim':
      return `Stored ${formatCount(event.bindings.length, 'expired binding')} of ${event.cluster}: ${formatList(event.bindings.map(bindingName), 3)}`;
    case 'reclaimed': {
      const deleted = event.outcomes.filter((outcome) => outcome === 'deleted').length;
      return `Deleted ${deleted} of the ${formatCount(event.outcomes.length, 'binding')} of ${event.cluster} in entry ${event.of}`;
    }
    case 'follow-up-dropped':
      return `Of run ${event.of}: its clusters are retired`;
    case 'review-import':
      return `${event.period}: ${formatCount(event.changed, 'decision')}, ${event.refused} refused`;
    case 'review-start':
    case 'review-sign-off':
      return event.period;
  }
}

function clusterIn(event: OtherEvent): string | undefined {
  if (event.kind === 'retire' || event.kind === 'rename') return event.name;
  return 'cluster' in event ? event.cluster : undefined;
}

/** The entries that are not runs. With `narrowed`, only those about the view's clusters. */
export async function otherEntries(view: View, since: string, narrowed: boolean): Promise<OtherEntry[]> {
  const names = selectedClusters(view).flatMap(({ name, formerNames }) => [name, ...formerNames]);
  const found: OtherEntry[] = [];
  for await (const { seq, recordedAt, hash, event } of entriesSince(view.ledger, view.head, since, view.fleet.seq)) {
    if (event.kind === 'run' || event.kind === 'mail-claim' || (narrowed && !names.includes(clusterIn(event) ?? '')))
      continue;
    const by = 'by' in event ? event.by : null;
    found.push({ seq, recordedAt, hash, kind: event.kind, by, description: describeEvent(event) });
  }
  return found;
}
