import { pMapIterable } from 'p-map';
import { isOpen } from '../governance/triage.ts';
import { addTo, groupBy, sortedSet } from '../rbac/collections.ts';
import { describeScope, formatList } from '../rbac/describe.ts';
import { ACCESS_PARTS, type Access, findGrant, type Grant, type GrantId, grantsInForce } from '../rbac/grants.ts';
import { covers } from '../rbac/rules.ts';
import { subjectKind } from '../rbac/subject.ts';
import { loadAccess, type ReadCluster } from '../records/fleet.ts';
import type { Place, RecordedDecision, Review, ReviewRow } from '../records/review.ts';
import { findingsByCluster, findingsIn } from '../timeline/findings.ts';
import { selecting, type View } from '../timeline/view.ts';
import { findingsByGrant } from './findings.ts';
import type { DecisionEvidence } from './result.ts';

/** A decision to revoke or except, as it bears on one cluster. */
interface Claim {
  row: ReviewRow;
  decision: RecordedDecision;
  place: Place;
}

type Shown = [row: string, evidence: DecisionEvidence];

function grantsClaimed({ row: { subject, role }, place }: Claim): GrantId[] {
  return place.namespaces.map((namespace) => ({ subject, role, namespace }));
}

/** A grant that was renamed, or moved up to the whole cluster, is not gone. Grants that were under review have their own rows. */
function replacementsOf(revoked: GrantId, frozen: Access, latest: Access): Grant[] {
  const rules = findGrant(frozen, revoked)?.rules ?? [];
  const added = grantsInForce(latest, [revoked.subject], revoked.namespace).filter((each) => !findGrant(frozen, each));
  const allowed = added.flatMap((each) => each.rules);
  return rules.length > 0 && covers(allowed, rules) ? added : [];
}

function removalShown(claim: Claim, { name, snapshot }: ReadCluster, frozen: Access, latest: Access): DecisionEvidence {
  const revoked = grantsClaimed(claim);
  const left = revoked.flatMap((grant) => (findGrant(latest, grant) ? describeScope(grant.namespace) : []));
  if (left.length > 0) return { obstacle: `Still granted in ${name} (${formatList(left)}).` };
  const roles = sortedSet(revoked.flatMap((grant) => replacementsOf(grant, frozen, latest).map(({ role }) => role)));
  if (roles.length > 0) return { obstacle: `In ${name}, a new grant of ${formatList(roles)} allows all that it did.` };
  const unread = ACCESS_PARTS.filter((part) => part in snapshot.carried || part in snapshot.gaps);
  if (subjectKind(claim.row.subject) === 'iam' && unread.length > 0) {
    return { obstacle: `The last snapshot of ${name} lacks ${unread.join(' and ')}.` };
  }
  const { run, takenAt } = snapshot;
  return { proof: { cluster: name, run, takenAt, beforeDecision: takenAt < claim.decision.at } };
}

async function removalsIn(view: View, review: Review, cluster: ReadCluster, claims: Claim[]): Promise<Shown[]> {
  const blocked = (obstacle: string): Shown[] => claims.map(({ row }) => [row.id, { obstacle }]);
  const frozen = review.snapshots.find(({ clusterId }) => clusterId === cluster.id);
  if (cluster.failure) return blocked(`${cluster.name} is unreadable.`);
  if (!frozen || cluster.snapshot.takenAt <= frozen.takenAt) return blocked(`${cluster.name} has no later snapshot.`);
  const [before, after] = await Promise.all([
    loadAccess(view.ledger, frozen.manifest),
    loadAccess(view.ledger, cluster.snapshot.manifest),
  ]);
  return claims.map((claim) => [claim.row.id, removalShown(claim, cluster, before, after)]);
}

async function* exceptionsShown(view: View, claims: Map<string, Claim[]>): AsyncGenerator<Shown> {
  if (claims.size === 0) return;
  const claimed = selecting(
    view,
    view.expected.filter(({ id }) => claims.has(id)),
  );
  for await (const { cluster, findings } of findingsByCluster(await findingsIn(claimed))) {
    const findingsOf = findingsByGrant(await loadAccess(view.ledger, cluster.snapshot.manifest), findings);
    const failed = cluster.snapshot.judgement.skipped.flatMap(({ check, why }) => (why === 'failed' ? check : []));
    for (const claim of claims.get(cluster.id) ?? []) {
      const found = grantsClaimed(claim).flatMap(findingsOf);
      const open = sortedSet(found.filter(isOpen).map(({ finding }) => finding.check));
      const coveredBy = sortedSet(found.flatMap((judged) => (isOpen(judged) ? [] : (judged.exception?.id ?? []))));
      if (open.length > 0)
        yield [claim.row.id, { obstacle: `No valid exception covers ${formatList(open)} in ${cluster.name}.` }];
      else if (failed.length > 0)
        yield [claim.row.id, { obstacle: `On ${cluster.name}, ${formatList(failed)} failed.` }];
      else yield [claim.row.id, { coveredBy }];
    }
  }
}

/** For each row to revoke or except, what the latest snapshot of each of its clusters shows. */
export async function evidenceFor(
  view: View,
  review: Review,
  decisions: Map<string, RecordedDecision[]>,
): Promise<Map<string, DecisionEvidence[]>> {
  const evidence = new Map<string, DecisionEvidence[]>();
  const add = ([row, shown]: Shown): void => addTo(evidence, row, shown);
  const inUse = new Set(view.clusters.map(({ id }) => id));
  const claims: Claim[] = [];
  for (const row of review.rows) {
    const decision = decisions.get(row.id)?.at(-1);
    if (!decision || decision.decision === 'keep') continue;
    for (const place of row.places) {
      if (inUse.has(place.clusterId)) claims.push({ row, decision, place });
      else add([row.id, { obstacle: `${place.cluster} is retired, so no snapshot can show it.` }]);
    }
  }
  const claimsTo = (verdict: RecordedDecision['decision']): Map<string, Claim[]> =>
    groupBy(
      claims.filter(({ decision }) => decision.decision === verdict),
      ({ place }) => place.clusterId,
    );
  const revocations = claimsTo('revoke');
  const removals = pMapIterable(
    view.clusters.filter(({ id }) => revocations.has(id)),
    (cluster) => removalsIn(view, review, cluster, revocations.get(cluster.id) ?? []),
    { concurrency: 2 },
  );
  for await (const shown of removals) shown.forEach(add);
  for await (const shown of exceptionsShown(view, claimsTo('except'))) add(shown);
  return evidence;
}
