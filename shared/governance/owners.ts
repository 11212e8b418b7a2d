import type { Finding } from '../checks/finding.ts';
import { fits } from '../input/pattern.ts';
import { remembered } from '../rbac/collections.ts';
import { parseAccount } from '../rbac/subject.ts';
import { isCalled, type Named } from './cluster-names.ts';

export const UNOWNED = 'unowned';

export interface Team {
  name: string;
  addresses: string[];
  clusters: string[];
  /** `NAMESPACE`, or `CLUSTER/NAMESPACE` to claim it in some clusters only. */
  namespaces: string[];
  subjects: string[];
}

type Ownable = Pick<Finding, 'subject' | 'namespace' | 'claims'>;

export function findTeam(teams: Team[], name: string): Team | undefined {
  return teams.find((team) => team.name.toLowerCase() === name.toLowerCase());
}

/** Where mail for an owner goes. An owner in the register may be an address itself. */
export function ownerAddresses(teams: Team[], owner: string): string[] {
  return findTeam(teams, owner)?.addresses ?? (owner.includes('@') ? [owner] : []);
}

/** The teams' claims of one kind, longest pattern first. */
function rankClaims(teams: Team[], kind: 'clusters' | 'namespaces' | 'subjects'): { team: string; pattern: string }[] {
  return teams
    .flatMap((team) => team[kind].map((pattern) => ({ team: team.name, pattern })))
    .sort((a, b) => b.pattern.replaceAll('*', '').length - a.pattern.replaceAll('*', '').length);
}

export function clusterOwner(teams: Team[], cluster: Named): string | null {
  return rankClaims(teams, 'clusters').find(({ pattern }) => isCalled(cluster, [pattern]))?.team ?? null;
}

/**
 * Returns who owns what in a cluster. The narrowest claim wins: a subject, a namespace, an owner label that names a
 * team, then the cluster. Among claims of one kind the longest pattern wins.
 */
export function ownersIn(teams: Team[], cluster: Named): (ownable: Ownable) => string | null {
  const subjects = rankClaims(teams, 'subjects');
  const namespaces = rankClaims(teams, 'namespaces').flatMap(({ team, pattern }) => {
    const slash = pattern.lastIndexOf('/');
    return slash < 0 || isCalled(cluster, [pattern.slice(0, slash)]) ? { team, pattern: pattern.slice(slash + 1) } : [];
  });
  const fallback = clusterOwner(teams, cluster);
  // Thousands of findings share a few subjects and namespaces.
  const bySubject = remembered(
    (subject: string) => subjects.find(({ pattern }) => fits(pattern, subject))?.team ?? null,
  );
  const byNamespace = remembered((name: string) => namespaces.find(({ pattern }) => fits(pattern, name))?.team ?? null);

  return ({ subject, namespace, claims: labels }) => {
    if (teams.length === 0) return null;
    const home = namespace ?? parseAccount(subject)?.namespace;
    return (
      bySubject(subject) ??
      (home === undefined ? null : byNamespace(home)) ??
      labels?.flatMap((label) => findTeam(teams, label)?.name ?? [])[0] ??
      fallback
    );
  };
}

/** One spelling for an owner, since the register may write a team or an address in any letter case. */
export function ownerName(teams: Team[], owner: string | null): string {
  return owner ? (findTeam(teams, owner)?.name ?? owner.toLowerCase()) : UNOWNED;
}
