import { ownersIn } from '../governance/owners.ts';
import { clusterEnvironment, clusterMaxAge } from '../governance/policy.ts';
import { parseSpan, toDay } from '../input/dates.ts';
import type { Origin } from '../sources/source.ts';
import { clusterCoverage, hasSnapshot } from '../timeline/view.ts';
import type { Evidence } from './evidence.ts';
import { type CoverageSummary, type Expected, summariseReadings } from './model/readings.ts';

function describeOrigin(origin: Origin): string {
  return origin.kind === 'api' ? `${origin.user ?? 'an unnamed user'} at ${origin.server}` : `import of ${origin.name}`;
}

export function coverageSummary({ view, opening, readings, heading }: Evidence): CoverageSummary {
  const { policy, time } = view;
  const zone = policy.timeZone;
  const before = new Map(opening.clusters.map((cluster) => [cluster.id, cluster]));
  const expected = view.expected.map(
    (cluster): Expected => ({
      id: cluster.id,
      coverage: clusterCoverage(cluster, policy, time),
      environment: clusterEnvironment(policy.checks, cluster),
      // With no subject or namespace to claim, what is left is the team that claims the cluster.
      owner: ownersIn(
        policy.teams.map((team) => ({ ...team, subjects: [] })),
        cluster,
      )({ subject: 'group:', namespace: null }),
      maxAgeMs: parseSpan(clusterMaxAge(policy, cluster)).toMillis(),
      openingAt: before.get(cluster.id)?.snapshot?.takenAt ?? null,
      source: cluster.snapshot && describeOrigin(cluster.snapshot.origin),
      manifest: cluster.snapshot?.manifest ?? null,
    }),
  );
  // No run was due before the ledger's first.
  const first = opening.clusters.some(hasSnapshot) ? heading.start : (readings[0]?.at ?? time);
  const unfinished = heading.soFar || heading.type === 'recheck';
  const summary = summariseReadings(expected, readings, {
    first: toDay(first, zone),
    last: toDay(time, zone),
    unfinished,
    zone,
  });
  return {
    ...summary,
    // A recheck starts part of the way through a day, whose run may have come before.
    missedDays: summary.missedDays.filter((day) => !heading.recheck || day !== toDay(first, zone)),
    retired: view.retired.flatMap(({ id, name, retired, snapshot }) =>
      retired && !before.get(id)?.retired ? { cluster: name, ...retired, grants: snapshot?.grants ?? 0 } : [],
    ),
  };
}
