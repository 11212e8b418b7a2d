import { isCalled, type Named } from '../governance/cluster-names.ts';
import type { Policy } from '../governance/policy.ts';
import { formatTime } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { compareText } from '../rbac/collections.ts';
import { formatList } from '../rbac/describe.ts';
import type { Coverage } from '../records/coverage.ts';
import {
  type ClusterRecord,
  type Fleet,
  type HashedPolicy,
  hashPolicy,
  hasSnapshot,
  type ReadCluster,
} from '../records/fleet.ts';
import { type LedgerIndex, openLedgerIndex } from '../records/ledger-index.ts';
import { clusterCoverage } from './coverage.ts';
import { type FleetState, fleetAfterEntry, fleetAt, policyAt, type When, withExpectedClusters } from './fleet-state.ts';

/** The fleet as a query sees it: now, under today's policy, or as it was on record at some point. */
export interface View {
  ledger: Ledger;
  head: Entry;
  /** The ledger as far as it counts. A view of the end of a run knows nothing that was recorded after it. */
  index: LedgerIndex;
  /** The whole fleet, whatever was selected. */
  fleet: FleetState & { policy: HashedPolicy };
  time: Date;
  policy: Policy;
  /** It shows what was on record. Otherwise its policy is today's, which no run may have recorded yet. */
  historic: boolean;
  /** The whole fleet as the head has it. */
  latest: Fleet;
  /** The selected clusters that are expected, and those of them that have a snapshot. */
  expected: ClusterRecord[];
  clusters: ReadCluster[];
  retired: ClusterRecord[];
  coverage: Coverage[];
}

export interface ViewOptions {
  now: Date;
  /** Today's policy. Without it, or for a point in the past, the policy on record applies. */
  policy?(): Promise<Policy>;
  at?: When;
  /** Patterns of cluster names. None selects all. */
  clusters?: string[];
}

/** The clusters that a pattern names, by the names they have today. A current name wins over a former one. */
function calledBy(pattern: string, clusters: ClusterRecord[], latest: Fleet): ClusterRecord[] {
  const today = new Map<string, Named>(latest.clusters.map((cluster) => [cluster.id, cluster]));
  const called = clusters.filter((cluster) => isCalled(today.get(cluster.id) ?? cluster, [pattern]));
  const exact = called.filter((cluster) => (today.get(cluster.id) ?? cluster).name === pattern);
  if (called.length > 0) return exact.length > 0 ? exact : called;
  const names = clusters.map(({ name }) => name);
  throw new InputError(`No cluster on record is called ${pattern}. There are: ${formatList(names, 20)}.`);
}

type Unselected = Omit<View, 'expected' | 'clusters' | 'retired' | 'coverage'>;

/** A view of some of the fleet's clusters. */
export function selectClusters(view: Unselected, chosen: { id: string }[]): View {
  const ids = new Set(chosen.map(({ id }) => id));
  const all = view.fleet.clusters.filter(({ id }) => ids.has(id));
  const expected = all.filter(({ retired }) => !retired).sort((a, b) => compareText(a.name, b.name));
  return {
    ...view,
    expected,
    clusters: expected.filter(hasSnapshot),
    retired: all.filter(({ retired }) => retired),
    coverage: expected.map((cluster) => clusterCoverage(cluster, view.policy, view.time)),
  };
}

export function selectedClusters({ expected, retired }: View): ClusterRecord[] {
  return [...expected, ...retired];
}

/** Narrows a view by patterns. Unlike a query on one moment, a look at the past may name only retired clusters. */
export function narrowed(view: View, patterns: string[] = []): View {
  if (patterns.length === 0) return view;
  const chosen = patterns.flatMap((pattern) => calledBy(pattern, selectedClusters(view), view.latest));
  return selectClusters(view, chosen);
}

export async function requireIndex(ledger: Ledger): Promise<LedgerIndex> {
  const head = await ledger.head();
  const index = head && (await openLedgerIndex(ledger, head));
  if (index && (await index.fleetAfter(index.head.seq)).policy) return index;
  throw new InputError(
    `There is no snapshot in ${ledger.store.location}. Run \`rbac-ledger snapshot\`, or pass --store.`,
  );
}

export function checkRunNumber(run: number, last: number): void {
  if (run < 1 || run > last) throw new InputError(`There is no run ${run}. The last entry is ${last}.`);
}

export async function recordedZone(index: LedgerIndex): Promise<string> {
  return (await policyAt(index, index.head.recordedAt))?.policy.timeZone ?? 'UTC';
}

/** The present, by a clock that may have stepped back since the last entry. */
export function presentTime({ head }: LedgerIndex, now: Date): Date {
  return new Date(Math.max(now.getTime(), Date.parse(head.recordedAt)));
}

async function chooseState(whole: LedgerIndex, { now, policy, at }: ViewOptions): Promise<[LedgerIndex, FleetState]> {
  if (at && 'run' in at) {
    checkRunNumber(at.run, whole.head.seq);
    const index = await openLedgerIndex(whole.ledger, await whole.entry(at.run));
    return [index, await fleetAfterEntry(index, at.run)];
  }
  // Today ends in the future, and nothing is known of that yet.
  const present = presentTime(whole, now);
  if (at) return [whole, await fleetAt(whole, new Date(Math.min(at.time.getTime(), present.getTime())))];
  const last = await fleetAfterEntry(whole, whole.head.seq);
  return [whole, { ...last, time: now, policy: policy ? hashPolicy(await policy()) : last.policy }];
}

export async function openView(source: Ledger | LedgerIndex, options: ViewOptions): Promise<View> {
  const whole = 'ledger' in source ? source : await requireIndex(source);
  const { ledger, head } = whole;
  const { at, clusters: patterns = [] } = options;
  const latest = await whole.fleetAfter(head.seq);
  const [index, state] = await chooseState(whole, options);
  const { policy, time } = state;
  if (!policy || (at && 'time' in at && !state.clusters.some(hasSnapshot))) {
    const zone = await recordedZone(whole);
    throw new InputError(`${formatTime(time, zone)} is before the first snapshot, so nothing is on record for it.`);
  }
  const fleet = { ...withExpectedClusters(state), policy };
  const ended = patterns.find((pattern) => calledBy(pattern, fleet.clusters, latest).every(({ retired }) => retired));
  if (ended) throw new InputError(`${ended} is retired. Ask about its past with --at.`);
  const view = { ledger, head, index, fleet, time, policy: policy.policy, historic: at !== undefined, latest };
  return narrowed(selectClusters(view, fleet.clusters), patterns);
}

/** The fleet as a run left it, under that run's policy and clock. */
export function viewAfter(ledger: Ledger, { seq, recordedAt }: Entry, clusters?: string[]): Promise<View> {
  return openView(ledger, { now: new Date(recordedAt), at: { run: seq }, clusters });
}
