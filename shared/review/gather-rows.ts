import type { IndexedCluster } from '../checks/cluster.ts';
import { claimedOwners } from '../checks/evidence.ts';
import { compareSeverity } from '../checks/finding.ts';
import { isUntouchedDefault, whoActsAs } from '../checks/stock.ts';
import { ownersIn, type Team } from '../governance/owners.ts';
import type { TrackedFinding } from '../governance/tracking.ts';
import type { ClusterIdentity, TriagedFinding } from '../governance/triage.ts';
import { compareText, memo, remembered, sortedSet } from '../rbac/collections.ts';
import type { Grant } from '../rbac/grants.ts';
import { rulesKey } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { Place, ReviewRow, RowRisk } from '../records/review.ts';
import { allowsInWords } from './allows.ts';
import { findingsByGrant } from './findings.ts';
import { holderKind, rowId } from './row.ts';

interface RowDraft extends Pick<ReviewRow, 'owner' | 'subject' | 'role' | 'grants'> {
  places: Map<string, Place>;
  /** The role's rules, which may differ from place to place, as indexes into the distinct lists of rules. */
  ruleIndexes: Set<number>;
  /** Why the role's rules are not known in some places. */
  unresolved: Set<NonNullable<Grant['doubt']>>;
  risks: Map<string, RowRisk>;
  members: Set<string>;
  exceptions: Map<string, ReviewRow['exceptions'][number]>;
}

interface RowGatherer {
  /** Files each grant of a cluster under its row. Returns how many need none, being Kubernetes' unchanged defaults. */
  add(named: ClusterIdentity, cluster: IndexedCluster, findings: TriagedFinding[]): number;
  /** By owner, then people before service accounts, then worst first. */
  rows(review: string): ReviewRow[];
}

const UNRESOLVED_ROLES = {
  missing: 'Where the role does not exist it allows nothing, until someone creates it.',
  unknown: 'AWS does not say what this policy allows: look it up in the EKS user guide.',
};

function toRisk({ check, severity, via }: TrackedFinding, role: string): RowRisk {
  return { check, severity, byOtherRole: !via.some((each) => each.role === role) };
}

function compareRisks(a: RowRisk, b: RowRisk): number {
  return Number(a.byOtherRole) - Number(b.byOtherRole) || compareSeverity(a.severity, b.severity);
}

function compareRows(a: ReviewRow, b: ReviewRow): number {
  return (
    compareText(a.owner, b.owner) ||
    compareText(a.holder, b.holder) ||
    Number(a.risks.length === 0) - Number(b.risks.length === 0) ||
    compareSeverity(a.risks[0]?.severity ?? 'low', b.risks[0]?.severity ?? 'low') ||
    compareText(a.subject, b.subject) ||
    compareText(a.role, b.role)
  );
}

/** Clusters are added one at a time, so that the fleet's snapshots are never all held. */
export function gatherRows(teams: Team[]): RowGatherer {
  const gathered = new Map<string, RowDraft>();
  const ruleLists: Rule[][] = [];
  const indexes = new Map<string, number>();
  const words = new Map<string, string>();

  function rowFor(owner: string | null, { subject, role }: Grant): RowDraft {
    return memo(gathered, JSON.stringify([owner, subject, role]), () => ({
      owner,
      subject,
      role,
      grants: 0,
      places: new Map(),
      ruleIndexes: new Set(),
      unresolved: new Set(),
      risks: new Map(),
      members: new Set(),
      exceptions: new Map(),
    }));
  }

  function describeAllowed({ ruleIndexes, unresolved }: RowDraft): string {
    const known = memo(words, [...ruleIndexes].join(), () => {
      const together = allowsInWords([...ruleIndexes].flatMap((index) => ruleLists[index] ?? []));
      return ruleIndexes.size > 1 ? `The role differs from place to place. Taken together: ${together}` : together;
    });
    return [...(ruleIndexes.size > 0 ? [known] : []), ...[...unresolved].map((why) => UNRESOLVED_ROLES[why])].join(' ');
  }

  function finishRow(review: string, row: RowDraft): ReviewRow {
    const { owner, subject, role, grants, places } = row;
    return {
      id: rowId(review, row),
      owner,
      holder: holderKind(subject),
      subject,
      role,
      places: [...places.values()].map((place) => ({ ...place, namespaces: place.namespaces.toSorted(compareText) })),
      grants,
      allows: describeAllowed(row),
      risks: [...row.risks.values()].sort(compareRisks),
      members: sortedSet(row.members),
      exceptions: [...row.exceptions.values()],
    };
  }

  return {
    add(named, cluster, findings) {
      const findOwner = ownersIn(teams, named);
      const findingsOn = findingsByGrant(cluster.access, findings);
      const cachedRulesKey = remembered(rulesKey);
      let defaults = 0;
      for (const grant of cluster.access.grants) {
        const { subject, namespace, rules, doubt } = grant;
        if (isUntouchedDefault(cluster, grant)) {
          defaults++;
          continue;
        }
        const row = rowFor(findOwner({ subject, namespace, claims: claimedOwners(cluster, [grant]) }), grant);
        const place = memo(row.places, named.id, () => {
          for (const member of whoActsAs(cluster, subject)) row.members.add(member);
          return { clusterId: named.id, cluster: named.name, namespaces: [] };
        });
        place.namespaces.push(namespace);
        row.grants++;
        if (doubt) row.unresolved.add(doubt);
        else row.ruleIndexes.add(memo(indexes, cachedRulesKey(rules), () => ruleLists.push(rules) - 1));
        for (const { finding, exception, lapse = null } of findingsOn(grant)) {
          const risk = toRisk(finding, grant.role);
          if (compareRisks(risk, row.risks.get(risk.check) ?? risk) <= 0) row.risks.set(risk.check, risk);
          if (exception && !row.exceptions.get(exception.id)?.lapse)
            row.exceptions.set(exception.id, { id: exception.id, expires: exception.expires, lapse });
        }
      }
      return defaults;
    },

    rows: (review) => [...gathered.values()].map((row) => finishRow(review, row)).sort(compareRows),
  };
}
