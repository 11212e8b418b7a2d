import { CATALOGUE_VERSION, CLUSTER_CHECKS } from '../checks/catalogue.ts';
import { type Cluster, indexCluster } from '../checks/cluster.ts';
import { type Finding, findingKey } from '../checks/finding.ts';
import { FLEET_CHECKS } from '../checks/fleet.ts';
import { buildProfile, type Profile } from '../checks/profile.ts';
import { evaluateChecks, type SkippedCheck, supersededByFullControl } from '../checks/run-checks.ts';
import { type CheckPolicy, clusterEnvironment, type Named, type Policy, settingFor } from '../governance/policy.ts';
import { markStandard } from '../governance/templates.ts';
import { type Closure, type TrackedFinding, track } from '../governance/tracking.ts';
import type { GuardrailMemory } from '../guardrails/memory.ts';
import { errorMessage } from '../input/errors.ts';
import { sha256 } from '../ledger/format.ts';
import { type Objects, objectHash } from '../ledger/objects.ts';
import { memo } from '../rbac/collections.ts';
import type { Access } from '../rbac/grants.ts';
import type { Part, Snapshot } from '../rbac/snapshot.ts';
import { type Evaluation, loadGuardrailMemory, type SnapshotRecord } from '../records/fleet.ts';
import { getFindings, putFindings } from '../records/stored-findings.ts';

const hashes = new WeakMap<Policy, { whole: string; checks: string }>();

export function policyHashes(policy: Policy): { whole: string; checks: string } {
  return memo(hashes, policy, () => ({
    whole: objectHash('policy', policy),
    checks: objectHash('policy', policy.checks),
  }));
}

function basisOf(policy: Policy, { name, formerNames }: Named): string {
  return sha256(JSON.stringify([CATALOGUE_VERSION, policyHashes(policy).checks, name, formerNames])).slice(0, 16);
}

/** Whether running the checks again on the same snapshot would find the same. */
export function stillHolds(
  { basis, holdsUntil, skipped }: Evaluation,
  policy: Policy,
  cluster: Named,
  now: Date,
): boolean {
  const timely = holdsUntil === null || now.toISOString() < holdsUntil;
  return timely && basis === basisOf(policy, cluster) && skipped.every(({ why }) => why !== 'failed');
}

export interface Trial {
  cluster: Named;
  snapshot: Snapshot;
  access: Access;
  record: Pick<SnapshotRecord, 'takenAt' | 'manifest' | 'carried' | 'memory'>;
  /** The record whose findings these follow. It is the same snapshot when only the policy or the clock has moved. */
  before: SnapshotRecord | null;
  policy: Policy;
  now: Date;
}

type Hearing = Trial & { memory: GuardrailMemory };

interface Found {
  cluster: Cluster;
  findings: Finding[];
  skipped: SkippedCheck[];
  profile: Profile | null;
  holdsUntil: string | null;
}

function check({ cluster: named, snapshot, access, memory, now }: Hearing, policy: CheckPolicy): Found {
  let holdsUntil: string | null = null;
  const hasPassed = (instant: string): boolean => {
    const passed = instant <= now.toISOString();
    if (!passed && (holdsUntil === null || instant < holdsUntil)) holdsUntil = instant;
    return passed;
  };
  const cluster = indexCluster(snapshot, access, settingFor(policy, named, hasPassed), memory);
  const { findings, skipped } = evaluateChecks(cluster);
  let profile: Profile | null = null;
  try {
    profile = buildProfile(cluster);
  } catch (error) {
    skipped.push(
      ...FLEET_CHECKS.map(({ id }): SkippedCheck => ({ check: id, why: 'failed', reason: errorMessage(error) })),
    );
  }
  return {
    cluster,
    findings: markStandard(findings, policy, clusterEnvironment(policy, named)),
    skipped,
    profile,
    holdsUntil,
  };
}

function closures(
  trial: Hearing,
  found: Found,
  formerPolicy: CheckPolicy | null,
): (gone: TrackedFinding) => Closure | undefined {
  const { record, before } = trial;
  const isCarried = (part: Part): boolean => part in record.carried;
  const doubtful = new Set([
    ...found.skipped.map((each) => each.check),
    ...CLUSTER_CHECKS.filter(({ needs = [], uses = [] }) => [...needs, ...uses].some(isCarried)).map(({ id }) => id),
  ]);
  const iamIsCarried = isCarried('accessEntries') || isCarried('awsAuth');
  let hasStandIn: ((finding: Finding) => boolean) | undefined;
  let formerlyOpen: Set<string> | undefined;
  return (gone) => {
    hasStandIn ??= supersededByFullControl(found.findings);
    if (hasStandIn(gone)) return 'superseded';
    if (doubtful.has(gone.check) || (iamIsCarried && gone.subject.startsWith('iam:'))) return undefined;
    if (CLUSTER_CHECKS.find(({ id }) => id === gone.check)?.lingers?.(gone, found.cluster)) return undefined;
    if (record.manifest === before?.manifest && !gone.unconfirmed) return 'policy';
    formerlyOpen ??= new Set(
      formerPolicy
        ? check(trial, formerPolicy)
            .findings.filter((each) => !each.accepted)
            .map(findingKey)
        : [],
    );
    return formerlyOpen.has(findingKey(gone)) ? 'policy' : 'resolved';
  };
}

/** Runs the checks on a snapshot, and carries the earlier findings over to it. */
export async function evaluateSnapshot(objects: Objects, given: Trial): Promise<Evaluation> {
  const trial = { ...given, memory: await loadGuardrailMemory(objects, given.record) };
  const { policy, cluster, record } = trial;
  const last = trial.before?.judgement;
  const basis = basisOf(policy, cluster);
  const former = last && last.basis !== basis ? (await objects.get<Policy>(last.policy)).checks : null;
  const found = check(trial, policy.checks);
  const tracked = track(
    await getFindings(objects, last?.findings),
    found.findings,
    { at: record.takenAt, recorded: trial.now.toISOString() },
    closures(trial, found, former),
  );
  const [findings, profile] = await Promise.all([
    putFindings(objects, tracked, last?.findings),
    found.profile && objects.put('profile', found.profile, [last?.profile]),
  ]);
  return {
    findings,
    profile,
    skipped: found.skipped,
    policy: policyHashes(policy).whole,
    basis,
    holdsUntil: found.holdsUntil,
  };
}
