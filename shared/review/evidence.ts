import { pMapIterable } from 'p-map';
import { isOpen, type TriagedFinding } from '../governance/triage.ts';
import { addTo, sortedSet } from '../rbac/collections.ts';
import { describeScope, formatList } from '../rbac/describe.ts';
import { ACCESS_PARTS, type Access, findGrant, type Grant, type GrantId, grantsInForce } from '../rbac/grants.ts';
import { covers } from '../rbac/rules.ts';
import { subjectKind } from '../rbac/subject.ts';
import { loadAccess, type ReadCluster } from '../records/fleet.ts';
import type { RecordedDecision, Review, ReviewRow } from '../records/review.ts';
import { findingsByCluster, findingsIn } from '../timeline/findings.ts';
import { selectClusters, type View } from '../timeline/view.ts';
import { findingsByGrant } from './findings.ts';
import type { DecisionEvidence } from './result.ts';

/** The grants of a decided row in one cluster. */
interface DecidedGrants {
  row: ReviewRow;
  decision: RecordedDecision;
  grants: GrantId[];
}

type RowEvidence = [row: string, evidence: DecisionEvidence];

/** A grant that was renamed, or moved up to the whole cluster, is not gone. Grants that were under review have their own rows. */
function findReplacements(revoked: GrantId, frozen: Access, latest: Access): Grant[] {
  const rules = findGrant(frozen, revoked)?.rules ?? [];
  const added = grantsInForce(latest, [revoked.subject], revoked.namespace).filter((each) => !findGrant(frozen, each));
  const allowed = added.flatMap((each) => each.rules);
  return rules.length > 0 && covers(allowed, rules) ? added : [];
}

function removalEvidence(
  decided: DecidedGrants,
  { name, snapshot }: ReadCluster,
  frozen: Access,
  latest: Access,
): DecisionEvidence {
  const { row, decision, grants: revoked } = decided;
  const left = revoked.flatMap((grant) => (findGrant(latest, grant) ? describeScope(grant.namespace) : []));
  if (left.length > 0) return { obstacle: `Still granted in ${name} (${formatList(left)}).` };
  const roles = sortedSet(revoked.flatMap((grant) => findReplacements(grant, frozen, latest).map(({ role }) => role)));
  if (roles.length > 0) return { obstacle: `In ${name}, a new grant of ${formatList(roles)} allows all that it did.` };
  const unread = ACCESS_PARTS.filter((part) => part in snapshot.carried || part in snapshot.gaps);
  if (subjectKind(row.subject) === 'iam' && unread.length > 0) {
    return { obstacle: `The last snapshot of ${name} lacks ${unread.join(' and ')}.` };
  }
  const { run, takenAt } = snapshot;
  return { proof: { cluster: name, run, takenAt, beforeDecision: takenAt < decision.at } };
}

async function removalsIn(
  view: View,
  review: Review,
  cluster: ReadCluster,
  revoked: DecidedGrants[],
): Promise<RowEvidence[]> {
  const blocked = (obstacle: string): RowEvidence[] => revoked.map(({ row }) => [row.id, { obstacle }]);
  const frozen = review.snapshots.find(({ clusterId }) => clusterId === cluster.id);
  if (cluster.failure) return blocked(`${cluster.name} is unreadable.`);
  if (!frozen || cluster.snapshot.takenAt <= frozen.takenAt) return blocked(`${cluster.name} has no later snapshot.`);
  const [before, after] = await Promise.all([
    loadAccess(view.ledger, frozen.manifest),
    loadAccess(view.ledger, cluster.snapshot.manifest),
  ]);
  return revoked.map((each) => [each.row.id, removalEvidence(each, cluster, before, after)]);
}

function exceptionEvidence({ name, snapshot }: ReadCluster, findings: TriagedFinding[]): DecisionEvidence {
  const open = sortedSet(findings.filter(isOpen).map(({ finding }) => finding.check));
  if (open.length > 0) return { obstacle: `No valid exception covers ${formatList(open)} in ${name}.` };
  const failed = snapshot.judgement.skipped.flatMap(({ check, why }) => (why === 'failed' ? check : []));
  if (failed.length > 0) return { obstacle: `On ${name}, ${formatList(failed)} failed.` };
  return { coveredBy: sortedSet(findings.flatMap(({ exception }) => exception?.id ?? [])) };
}

/** For each row to revoke or except, what the latest snapshot of each of its clusters shows. */
export async function evidenceFor(
  view: View,
  review: Review,
  decisions: Map<string, RecordedDecision[]>,
): Promise<Map<string, DecisionEvidence[]>> {
  const evidence = new Map<string, DecisionEvidence[]>();
  const inUse = new Set(view.clusters.map(({ id }) => id));
  // By cluster id.
  const decided = { revoke: new Map<string, DecidedGrants[]>(), except: new Map<string, DecidedGrants[]>() };
  for (const row of review.rows) {
    const decision = decisions.get(row.id)?.at(-1);
    if (!decision || decision.decision === 'keep') continue;
    for (const { cluster, clusterId, namespaces } of row.places) {
      const grants = namespaces.map((namespace) => ({ subject: row.subject, role: row.role, namespace }));
      if (inUse.has(clusterId)) addTo(decided[decision.decision], clusterId, { row, decision, grants });
      else addTo(evidence, row.id, { obstacle: `${cluster} is retired, so no snapshot can show it.` });
    }
  }

  const removals = pMapIterable(
    view.clusters.filter(({ id }) => decided.revoke.has(id)),
    (cluster) => removalsIn(view, review, cluster, decided.revoke.get(cluster.id) ?? []),
    { concurrency: 2 },
  );
  for await (const inCluster of removals) for (const [row, shown] of inCluster) addTo(evidence, row, shown);

  const withExceptions = view.expected.filter(({ id }) => decided.except.has(id));
  if (withExceptions.length === 0) return evidence;
  for await (const { cluster, findings } of findingsByCluster(await findingsIn(selectClusters(view, withExceptions)))) {
    const findingsOn = findingsByGrant(await loadAccess(view.ledger, cluster.snapshot.manifest), findings);
    for (const { row, grants } of decided.except.get(cluster.id) ?? [])
      addTo(evidence, row.id, exceptionEvidence(cluster, grants.flatMap(findingsOn)));
  }
  return evidence;
}
