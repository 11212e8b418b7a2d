import { clusterMaxAge, isCalled, type Named, type Policy } from '../governance/policy.ts';
import { formatTime, parseSpan } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { compareText } from '../rbac/collections.ts';
import { formatList } from '../rbac/describe.ts';
import { ACCESS_PARTS } from '../rbac/grants.ts';
import type { Part } from '../rbac/snapshot.ts';
import { type ClusterRecord, type Fleet, fleetAfter, newCluster, type SnapshotRecord } from '../records/fleet.ts';
import { momentAt, type When } from '../records/snapshot-order.ts';
import type { Coverage } from './coverage.ts';

export type ReadCluster = ClusterRecord & { snapshot: SnapshotRecord };

/** The fleet as a query sees it: now, under today's policy, or as it was on record at some point. */
export interface View {
  ledger: Ledger;
  head: Entry;
  /** The clock by which it is judged. */
  time: Date;
  historic: boolean;
  /** The last entry recorded by then, and the last run that it rests on. */
  seq: number;
  lastRun: number;
  policy: Policy;
  /** The whole fleet as the head has it, whatever was selected. */
  latest: Fleet;
  /** The selected clusters that are expected, and those of them that have a snapshot. */
  expected: ClusterRecord[];
  clusters: ReadCluster[];
  retired: ClusterRecord[];
  coverage: Coverage[];
}

export interface ViewOptions {
  now: Date;
  /** Today's policy. It is not loaded for a point in the past. */
  policy(): Promise<Policy>;
  at?: When;
  /** Patterns of cluster names. None selects all. */
  clusters?: string[];
}

const HOLD_ACCESS: Part[] = [...ACCESS_PARTS, 'groups'];

const BLIND_SPOTS: Record<string, string> = {
  gke: 'Google Cloud IAM also grants access to this cluster, and is not read.',
  aks: 'Azure role assignments also grant access to this cluster, and are not read.',
  openshift: "OpenShift's SecurityContextConstraints also grant access, and are not read.",
  eks: 'Until it uses access entries, the IAM identity that created this cluster is an administrator recorded nowhere.',
};

/** Whether access may hide in a part that was not collected, because that `failed` or the input did not have it. */
function isDecisive(part: Part, failed: boolean, imported: boolean): boolean {
  // A server that no longer serves a kind has none of it, but files that lack one prove nothing.
  if (HOLD_ACCESS.includes(part)) return failed || imported;
  // Files seldom hold workloads. A server that withholds them may be hiding who borrows a default identity.
  return part === 'workloads' && failed && !imported;
}

export function clusterCoverage(cluster: ClusterRecord, policy: Policy, time: Date): Coverage {
  const { name, snapshot, failure } = cluster;
  const age = snapshot ? time.getTime() - Date.parse(snapshot.takenAt) : 0;
  const stale = Math.abs(age) > parseSpan(clusterMaxAge(policy, cluster)).toMillis();
  const { gaps = {}, carried = {}, platform } = snapshot ?? {};
  return {
    cluster: name,
    status: failure ? 'unreadable' : !snapshot ? 'never-read' : stale ? 'stale' : 'current',
    takenAt: snapshot?.takenAt ?? null,
    ageSeconds: snapshot && Math.trunc(age / 1000) + 0,
    imported: snapshot?.origin.kind === 'import',
    reason: failure?.reason ?? null,
    notCollected: (Object.keys({ ...gaps, ...carried }) as Part[]).map((part) => ({
      part,
      reason: gaps[part] ?? 'It was not in this reading.',
      carriedFrom: carried[part] ?? null,
      decisive: isDecisive(part, part in gaps, snapshot?.origin.kind === 'import'),
    })),
    checksNotRun: snapshot?.judgement.skipped ?? [],
    blindSpots: [BLIND_SPOTS[platform ?? ''] ?? []].flat(),
  };
}

export function hasSnapshot(cluster: ClusterRecord): cluster is ReadCluster {
  return cluster.snapshot !== null;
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

/** Narrows a view to some clusters. Unlike a query on one moment, a look at the past may name only retired ones. */
export function narrowed(view: View, patterns: string[] = []): View {
  if (patterns.length === 0) return view;
  const chosen = new Set(
    patterns.flatMap((pattern) => calledBy(pattern, [...view.expected, ...view.retired], view.latest)),
  );
  const expected = view.expected.filter((cluster) => chosen.has(cluster));
  return {
    ...view,
    expected,
    clusters: expected.filter(hasSnapshot),
    retired: view.retired.filter((cluster) => chosen.has(cluster)),
    coverage: view.coverage.filter(({ cluster }) => expected.some(({ name }) => name === cluster)),
  };
}

export async function openView(
  ledger: Ledger,
  { now, policy: todays, at, clusters: patterns = [] }: ViewOptions,
): Promise<View> {
  const head = await ledger.head();
  const latest = await fleetAfter(ledger, head);
  if (!head || !latest.policy) {
    throw new InputError(
      `There is no snapshot in ${ledger.store.location}. Run \`rbac-ledger snapshot\`, or pass --store.`,
    );
  }
  // Today ends in the future, and nothing is known of that yet.
  const present = new Date(Math.max(now.getTime(), Date.parse(head.recordedAt)));
  const moment = at
    ? await momentAt(ledger, head, 'time' in at && at.time > present ? { time: present } : at)
    : { ...latest, time: now, seq: head.seq };
  if (!moment.policy || (at && !moment.clusters.some(hasSnapshot))) {
    const zone = (await ledger.get<Policy>(latest.policy)).timeZone;
    throw new InputError(
      `${formatTime(moment.time, zone)} is before the first snapshot, so nothing is on record for it.`,
    );
  }
  const policy = at ? await ledger.get<Policy>(moment.policy) : await todays();
  const known = new Set(moment.clusters.flatMap(({ name, formerNames }) => [name, ...formerNames]));
  const unread = policy.checks.clusters.filter(({ name }) => !name.includes('*') && !known.has(name));
  const all = [
    ...moment.clusters,
    ...unread.map(({ name }) => newCluster({ ...latest, clusters: moment.clusters }, name)),
  ];
  const expected = all.filter((cluster) => !cluster.retired).sort((a, b) => compareText(a.name, b.name));
  const view: View = {
    ledger,
    head,
    time: moment.time,
    historic: at !== undefined,
    seq: moment.seq,
    lastRun: moment.lastRun,
    policy,
    latest,
    expected,
    clusters: expected.filter(hasSnapshot),
    retired: all.filter((cluster) => cluster.retired),
    coverage: expected.map((cluster) => clusterCoverage(cluster, policy, moment.time)),
  };
  const ended = patterns.find((pattern) => calledBy(pattern, all, latest).every(({ retired }) => retired));
  if (ended) throw new InputError(`${ended} is retired. Ask about its past with --at.`);
  return narrowed(view, patterns);
}
