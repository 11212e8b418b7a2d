import type { IndexedCluster } from '../checks/cluster.ts';
import { claimedOwners } from '../checks/evidence.ts';
import { compareSeverity } from '../checks/finding.ts';
import { isUntouchedDefault, whoActsAs } from '../checks/stock.ts';
import { ownersIn, type Team } from '../governance/owners.ts';
import type { ClusterIdentity, TriagedFinding } from '../governance/triage.ts';
import { compareText, memo, remembered, sortedSet } from '../rbac/collections.ts';
import type { Grant } from '../rbac/grants.ts';
import { rulesKey } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { Place, ReviewRow, RowRisk } from '../records/review.ts';
import { allowsInWords } from './allows.ts';
import { findingsByGrant } from './findings.ts';
import { holderKind, rowId } from './row.ts';

interface Gathered extends Pick<ReviewRow, 'owner' | 'subject' | 'role' | 'grants'> {
  places: Map<string, Place>;
  /** Each meaning that the role's name has, as an index into the distinct lists of rules. */
  meanings: Set<number>;
  doubts: Set<NonNullable<Grant['doubt']>>;
  risks: Map<string, RowRisk>;
  members: Set<string>;
  exceptions: Map<string, ReviewRow['exceptions'][number]>;
}

export interface RowGatherer {
  /** Files each grant of a cluster under its row. Returns how many need none, being Kubernetes' unchanged defaults. */
  add(named: ClusterIdentity, cluster: IndexedCluster, findings: TriagedFinding[]): number;
  /** By owner, then people before service accounts, then worst first. */
  rows(review: string): ReviewRow[];
}

const DOUBTS = {
  missing: 'Where the role does not exist it allows nothing, until someone creates it.',
  unknown: 'AWS does not say what this policy allows: look it up in the EKS user guide.',
};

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

function addFinding(row: Gathered, { finding, exception, lapse }: TriagedFinding): void {
  const { check, severity, via } = finding;
  const risk = { check, severity, byOtherRole: !via.some(({ role }) => role === row.role) };
  if (compareRisks(risk, row.risks.get(check) ?? risk) <= 0) row.risks.set(check, risk);
  if (exception && !row.exceptions.get(exception.id)?.lapse) {
    row.exceptions.set(exception.id, { id: exception.id, expires: exception.expires, lapse: lapse ?? null });
  }
}

/** Clusters are added one at a time, so that the fleet's snapshots are never all held. */
export function gatherRows(teams: Team[]): RowGatherer {
  const gathered = new Map<string, Gathered>();
  const ruleLists: Rule[][] = [];
  const indexes = new Map<string, number>();
  const words = new Map<string, string>();

  function rowFor(owner: string | null, { subject, role }: Grant): Gathered {
    return memo(gathered, JSON.stringify([owner, subject, role]), () => ({
      owner,
      subject,
      role,
      grants: 0,
      places: new Map(),
      meanings: new Set(),
      doubts: new Set(),
      risks: new Map(),
      members: new Set(),
      exceptions: new Map(),
    }));
  }

  function allowsOf({ meanings, doubts }: Gathered): string {
    const known = memo(words, [...meanings].join(), () => {
      const together = allowsInWords([...meanings].flatMap((index) => ruleLists[index] ?? []));
      return meanings.size > 1 ? `The role differs from place to place. Taken together: ${together}` : together;
    });
    return [...(meanings.size > 0 ? [known] : []), ...[...doubts].map((doubt) => DOUBTS[doubt])].join(' ');
  }

  return {
    add(named, cluster, findings) {
      const ownerOf = ownersIn(teams, named);
      const findingsOf = findingsByGrant(cluster.access, findings);
      const keyOf = remembered(rulesKey);
      let defaults = 0;
      for (const grant of cluster.access.grants) {
        const { subject, namespace, rules, doubt } = grant;
        if (isUntouchedDefault(cluster, grant)) {
          defaults++;
          continue;
        }
        const row = rowFor(ownerOf({ subject, namespace, claims: claimedOwners(cluster, [grant]) }), grant);
        const place = memo(row.places, named.id, () => {
          for (const member of whoActsAs(cluster, subject)) row.members.add(member);
          return { clusterId: named.id, cluster: named.name, namespaces: [] };
        });
        place.namespaces.push(namespace);
        row.grants++;
        if (doubt) row.doubts.add(doubt);
        else row.meanings.add(memo(indexes, keyOf(rules), () => ruleLists.push(rules) - 1));
        for (const judged of findingsOf(grant)) addFinding(row, judged);
      }
      return defaults;
    },

    rows(review) {
      const rows = [...gathered.values()].map((row): ReviewRow => {
        const { owner, subject, role, grants } = row;
        return {
          id: rowId(review, row),
          owner,
          holder: holderKind(subject),
          subject,
          role,
          places: [...row.places.values()].map((place) => ({
            ...place,
            namespaces: place.namespaces.toSorted(compareText),
          })),
          grants,
          allows: allowsOf(row),
          risks: [...row.risks.values()].sort(compareRisks),
          members: sortedSet(row.members),
          exceptions: [...row.exceptions.values()],
        };
      });
      return rows.sort(compareRows);
    },
  };
}
