import pMap from 'p-map';
import type { Config } from '../config/config.ts';
import { InputError } from '../input/errors.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type ClusterRecord, fleetAfter } from '../records/fleet.ts';
import { discoverEks } from '../sources/read-cluster.ts';
import { type EksCluster, UnreadableError } from '../sources/source.ts';
import { recordClusterEvent } from './cluster-records.ts';
import type { Target } from './plan.ts';

/** No EKS cluster can have this name. It stands for whatever a failed listing would have shown. */
const UNLISTED = '(unlisted)';

type EksLocation = Omit<EksCluster, 'arn'>;

/** One account and region. The account is unknown when it is the caller's own and the config does not say. */
interface EksListing {
  region: string;
  roleArn?: string;
  account?: string;
  clusters: EksCluster[];
  failure?: string;
}

/** It never depends on what else is listed, so a second `prod` cannot take over the history of the first. */
export function discoveredName(cluster: { name: string; region: string; account?: string }): string {
  return [cluster.name, cluster.region, cluster.account].filter(Boolean).join('.');
}

export function parseDiscoveredName(text: string): EksLocation | undefined {
  const [, name, region, account] = /^([\w-]+)\.([a-z0-9-]+)\.(\d{12})$/.exec(text) ?? [];
  return name && region && account ? { name, region, account } : undefined;
}

export function isUnlisted({ name }: { name: string }): boolean {
  return name.startsWith(`${UNLISTED}.`);
}

export function awsAccount(roleArn: string | undefined, ownAccount: string | undefined): string | undefined {
  return roleArn?.split(':')[4] ?? ownAccount;
}

/** The name that discovery gives to a target's EKS cluster, whatever the fleet calls it. */
export function eksName(target: Target, ownAccount: string | undefined): string | undefined {
  if (!('source' in target) || target.source.kind !== 'eks') return undefined;
  return discoveredName({ ...target.source, account: awsAccount(target.source.roleArn, ownAccount) });
}

function listAll({ discover, aws }: Config): Promise<EksListing[]> {
  const places = discover.flatMap(({ regions, roleArn }) =>
    regions.map((region) => ({ region, roleArn, account: awsAccount(roleArn, aws?.account) })),
  );
  const list = (place: (typeof places)[number]): Promise<EksListing> =>
    discoverEks(place).then(
      (clusters) => ({ ...place, clusters }),
      (error: unknown) => {
        if (!(error instanceof UnreadableError)) throw error;
        return { ...place, clusters: [], failure: error.message };
      },
    );
  return pMap(places, list, { concurrency: 16 });
}

function whyMissing(
  cluster: ClusterRecord,
  listings: EksListing[],
  configuredAs: Map<string | undefined, string>,
): string {
  const place = [cluster.name, ...cluster.formerNames].map(parseDiscoveredName).find(Boolean);
  const twin = place && configuredAs.get(discoveredName(place));
  if (twin)
    return `The config now lists it as ${twin}. Record the end of this name with \`rbac-ledger cluster retire\`.`;
  const failed = listings.find(
    ({ failure, region, account = place?.account }) => failure && region === place?.region && account === place.account,
  );
  return failed?.failure ?? 'EKS discovery no longer lists it. If it was deleted, run `rbac-ledger cluster retire`.';
}

async function retireUnlisted(ledger: Ledger, { name }: ClusterRecord, now: Date): Promise<void> {
  const reason = 'The listing of EKS clusters no longer fails.';
  await recordClusterEvent(ledger, { kind: 'retire', name, reason, by: 'EKS discovery' }, now).catch((error) => {
    // Another run has just retired it.
    if (!(error instanceof InputError)) throw error;
  });
}

/**
 * The EKS clusters that the config does not name itself. One that was found before and is missing now is unreachable.
 * So is a placeholder for each listing that failed, which is retired once the listing works.
 */
export async function discoveredTargets(
  config: Config,
  configured: Target[],
  ledger: Ledger,
  now: Date,
): Promise<Target[]> {
  const listings = await listAll(config);
  const active = (await fleetAfter(ledger, await ledger.head())).clusters.filter(({ retired }) => !retired);
  const renamed = new Map(active.flatMap(({ name, formerNames }) => formerNames.map((former) => [former, name])));
  const ownAccount = listings.find(({ roleArn, clusters }) => !roleArn && clusters[0])?.clusters[0]?.account;
  const configuredAs = new Map(configured.map((each) => [eksName(each, ownAccount ?? config.aws?.account), each.name]));

  const targets = new Map(configured.map((target) => [target.name, target]));
  const add = (target: Target): unknown => targets.has(target.name) || targets.set(target.name, target);
  for (const { clusters, failure, ...listing } of listings) {
    if (failure) add({ name: discoveredName({ ...listing, name: UNLISTED }), unreachable: failure });
    for (const cluster of clusters) {
      const name = discoveredName(cluster);
      if (configuredAs.has(name)) continue;
      const source = { kind: 'eks', name: cluster.name, region: listing.region, roleArn: listing.roleArn } as const;
      add({ name: renamed.get(name) ?? name, discovered: true, source });
    }
  }
  for (const cluster of active.filter(({ name }) => !targets.has(name))) {
    if (isUnlisted(cluster)) await retireUnlisted(ledger, cluster, now);
    else if (cluster.discovered)
      add({ name: cluster.name, discovered: true, unreachable: whyMissing(cluster, listings, configuredAs) });
  }
  return [...targets.values()].slice(configured.length);
}
