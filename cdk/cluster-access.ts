import { awsPartition } from '../lambdas/jobs.ts';
import type { AwsConfig } from '../shared/config/aws.ts';
import type { Config } from '../shared/config/config.ts';
import { InputError } from '../shared/input/errors.ts';
import { fitsAny } from '../shared/input/pattern.ts';
import { sortedSet } from '../shared/rbac/collections.ts';
import { parseDiscoveredName } from '../shared/run/discovery.ts';
import { configuredTargets, reclaimerTargets } from '../shared/run/targets.ts';
import type { Source } from '../shared/sources/source.ts';

/** The ARNs that a function needs in order to reach its clusters. */
export interface ClusterArns {
  roles: string[];
  secrets: string[];
  /** EKS clusters in the stack's own account. */
  clusters: string[];
}

export interface ClusterAccess {
  discovery: ClusterArns;
  collector: ClusterArns;
  reclaimer: ClusterArns;
}

/** A role's policies may hold 10,240 characters, which is some hundred ARNs in all. */
const MAX_ARNS = 20;

function fitInPolicy(arns: string[], widen: (arn: string) => string, fix: string): string[] {
  const exact = sortedSet(arns);
  const fitted = exact.length > MAX_ARNS ? sortedSet(exact.map(widen)) : exact;
  if (fitted.length > MAX_ARNS) throw new InputError(`An IAM policy cannot name ${fitted.length} of these. ${fix}`);
  return fitted;
}

function clusterArns(sources: Source[], { region, account }: AwsConfig): ClusterArns {
  const arn = `arn:${awsPartition(region)}`;
  const eks = sources.filter((source) => source.kind === 'eks');
  // Secrets Manager ends each ARN with six characters of its own.
  const secretArn = (id: string): string =>
    id.startsWith('arn:') ? id : `${arn}:secretsmanager:${region}:${account}:secret:${id}-??????`;
  return {
    roles: fitInPolicy(
      eks.flatMap(({ roleArn }) => roleArn ?? []),
      (role) => role.replace(/::\d{12}:/, '::*:'),
      'Give the role the same name in every account.',
    ),
    secrets: fitInPolicy(
      sources.flatMap((source) => (source.kind === 'secret' ? secretArn(source.secretId) : [])),
      (secret) => secret.replace(/\/[^/]+$/, '/*'),
      'Keep the kubeconfigs under one prefix, as in rbac-ledger/collector/NAME.',
    ),
    clusters: fitInPolicy(
      eks.flatMap((each) => (each.roleArn ? [] : `${arn}:eks:${each.region}:${account}:cluster/${each.name}`)),
      (cluster) => cluster.replace(/:eks:[^:]+:/, ':eks:*:').replace(/\/.+$/, '/*'),
      'Use discover.',
    ),
  };
}

/** The collector must not be able to use the reclaimer's credentials, or the reverse. */
function checkSeparation(collector: ClusterArns, reclaimer: ClusterArns): void {
  // One secret may be given by name, and again by its ARN.
  const identities = ({ roles, secrets }: ClusterArns): string[] => [
    ...roles,
    ...secrets.map((arn) => arn.replace(/-[\w?]{6}$/, '')),
  ];
  const [ours, theirs] = [identities(collector), identities(reclaimer)];
  const shared = theirs.find((arn) => fitsAny(ours, arn)) ?? ours.find((arn) => fitsAny(theirs, arn));
  if (shared)
    throw new InputError(
      `aws.reclaim: both the collector and the reclaimer could use ${shared}. Give the reclaimer a role of its own, or a secret under another prefix.`,
    );
}

export function clusterAccess(config: Config, aws: AwsConfig): ClusterAccess {
  const discovered = config.discover.flatMap(({ regions, roleArn }) =>
    regions.map((region): Source => ({ kind: 'eks', name: '*', region, roleArn })),
  );
  const configured = configuredTargets(config).flatMap((target) => ('source' in target ? target.source : []));
  const reclaimed = reclaimerTargets(config);
  const stray = reclaimed.find(
    ({ name }) => !parseDiscoveredName(name) && !config.clusters.some((each) => each.name === name),
  );
  if (stray) throw new InputError(`aws.reclaim: no cluster is called ${stray.name}. Name one from clusters.`);
  const collector = clusterArns([...configured, ...discovered], aws);
  const reclaimerSources = reclaimed.map(({ source }) => source);
  const reclaimer = clusterArns(reclaimerSources, aws);
  checkSeparation(collector, reclaimer);
  return { discovery: clusterArns(discovered, aws), collector, reclaimer };
}
