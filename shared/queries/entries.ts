import type { MailClaimEvent, MailEvent } from '../delivery/deliver.ts';
import type { Entry } from '../ledger/format.ts';
import { formatCount } from '../rbac/describe.ts';
import { describeReclaim, type ReclaimEvent, type ReclaimedEvent } from '../reclaim/record.ts';
import { entriesSince, isRun } from '../records/run-record.ts';
import type { ReportEvent } from '../report/store.ts';
import type { ReviewEvent } from '../review/record.ts';
import type { ClusterEvent } from '../run/cluster-records.ts';
import type { View } from '../timeline/view.ts';

/** All that the ledger records beside runs. */
export type OtherEvent =
  ReportEvent | ClusterEvent | MailClaimEvent | MailEvent | ReclaimEvent | ReclaimedEvent | ReviewEvent;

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
    case 'reclaimed':
      return describeReclaim(event);
    case 'review-import':
      return `${event.period}: ${formatCount(event.changed, 'decision')}, ${event.refused} refused`;
    case 'review-start':
    case 'review-sign-off':
      return event.period;
    default:
      return '';
  }
}

function clusterIn(event: OtherEvent): string | undefined {
  if (event.kind === 'retire' || event.kind === 'rename') return event.name;
  return 'cluster' in event ? event.cluster : undefined;
}

/** The entries that are not runs. With `narrowed`, only those about the view's clusters. */
export async function otherEntries(view: View, since: string, narrowed: boolean): Promise<OtherEntry[]> {
  const names = [...view.expected, ...view.retired].flatMap(({ name, formerNames }) => [name, ...formerNames]);
  const found: OtherEntry[] = [];
  for await (const entry of entriesSince(view.ledger, view.head, since, view.seq)) {
    const { seq, recordedAt, hash } = entry;
    const event = entry.event as OtherEvent;
    if (isRun(entry) || event.kind === 'mail-claim' || (narrowed && !names.includes(clusterIn(event) ?? ''))) continue;
    const by = 'by' in event ? event.by : null;
    found.push({ seq, recordedAt, hash, kind: event.kind, by, description: describeEvent(event) });
  }
  return found;
}
