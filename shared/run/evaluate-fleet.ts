import pMap, { pMapIterable } from 'p-map';
import { CATALOGUE_VERSION } from '../checks/catalogue.ts';
import { addToSurvey, emptySurvey, fleetFindings } from '../checks/fleet.ts';
import type { Profile } from '../checks/profile.ts';
import { clusterEnvironment, type Policy } from '../governance/policy.ts';
import { type Closure, track } from '../governance/tracking.ts';
import { sha256 } from '../ledger/format.ts';
import type { Objects } from '../ledger/objects.ts';
import type { ClusterRecord, Fleet } from '../records/fleet.ts';
import { getFindings, putFindings } from '../records/stored-findings.ts';

const AT_ONCE = { concurrency: 8 };

/**
 * Runs the checks that compare clusters. Profiles are read twice, to survey and then to judge, so that only a few are
 * held at a time. `closure` is what it means if a finding no longer fires.
 */
export async function evaluateFleet(
  objects: Objects,
  fleet: Fleet,
  policy: Policy,
  closure: Closure,
  recorded: string,
): Promise<Fleet> {
  const members = fleet.clusters.flatMap((cluster) => {
    const profile = cluster.retired ? null : cluster.snapshot?.judgement.profile;
    const production = clusterEnvironment(policy.checks, cluster) === 'production';
    return profile ? [{ cluster, profile, production }] : [];
  });
  const inputs = members.map(({ cluster, profile, production }) => [
    cluster.name,
    !!cluster.failure,
    profile,
    production,
  ]);
  const surveyed = sha256(JSON.stringify([CATALOGUE_VERSION, inputs])).slice(0, 16);
  const alone = members.length < 2 && members.every(({ cluster }) => !cluster.fleetFindings);
  if (alone || surveyed === fleet.surveyed) return { ...fleet, surveyed };

  const survey = emptySurvey();
  const profiles = pMapIterable(
    members,
    async (each) => [each.cluster.name, await objects.get<Profile>(each.profile)] as const,
    AT_ONCE,
  );
  for await (const [name, profile] of profiles) addToSurvey(survey, name, profile);

  const at =
    members
      .map(({ cluster }) => cluster.snapshot?.takenAt ?? '')
      .sort()
      .at(-1) ?? '';
  const complete = fleet.clusters.every(({ retired, snapshot }) => retired || snapshot?.judgement.profile !== null);
  const judged = await pMap(
    members,
    async ({ cluster, profile, production }): Promise<[string, ClusterRecord]> => {
      const found = fleetFindings(survey, await objects.get<Profile>(profile), production);
      const before = await getFindings(objects, cluster.fleetFindings);
      const tracked = track(before, found, { at, recorded }, () =>
        complete && !cluster.failure ? closure : undefined,
      );
      const hash = tracked.length > 0 ? await putFindings(objects, tracked, cluster.fleetFindings) : null;
      return [cluster.id, { ...cluster, fleetFindings: hash }];
    },
    AT_ONCE,
  );
  const byId = new Map(judged);
  return { ...fleet, surveyed, clusters: fleet.clusters.map((cluster) => byId.get(cluster.id) ?? cluster) };
}
