import type { Finding } from '../checks/finding.ts';
import { fits } from '../input/pattern.ts';
import { parseAccount } from '../rbac/subject.ts';
import { isCalled, type Named } from './policy.ts';

export const UNOWNED = 'unowned';

export interface Team {
  name: string;
  addresses: string[];
  clusters: string[];
  /** `NAMESPACE`, or `CLUSTER/NAMESPACE` to claim it in some clusters only. */
  namespaces: string[];
  subjects: string[];
}

export type Ownable = Pick<Finding, 'subject' | 'namespace' | 'claims'>;

export function findTeam(teams: Team[], name: string): Team | undefined {
  return teams.find((team) => team.name.toLowerCase() === name.toLowerCase());
}

/** Where mail for an owner goes. An owner in the register may be an address itself. */
export function ownerAddresses(teams: Team[], owner: string): string[] {
  return findTeam(teams, owner)?.addresses ?? (owner.includes('@') ? [owner] : []);
}

/**
 * Returns who owns what in a cluster. The narrowest claim wins: a subject, a namespace, an owner label that names a
 * team, then the cluster. Among claims of one kind the longest pattern wins.
 */
export function ownersIn(teams: Team[], cluster: Named): (ownable: Ownable) => string | null {
  const claims = (patterns: (team: Team) => string[]): { team: string; pattern: string }[] =>
    teams
      .flatMap((team) => patterns(team).map((pattern) => ({ team: team.name, pattern })))
      .sort((a, b) => b.pattern.replaceAll('*', '').length - a.pattern.replaceAll('*', '').length);
  const subjects = claims((team) => team.subjects);
  const namespaces = claims((team) => team.namespaces).flatMap(({ team, pattern }) => {
    const slash = pattern.lastIndexOf('/');
    return slash < 0 || isCalled(cluster, [pattern.slice(0, slash)]) ? { team, pattern: pattern.slice(slash + 1) } : [];
  });
  const fallback = claims((team) => team.clusters).find(({ pattern }) => isCalled(cluster, [pattern]))?.team ?? null;

  return ({ subject, namespace, claims: labels }) => {
    if (teams.length === 0) return null;
    const home = namespace ?? parseAccount(subject)?.namespace;
    return (
      subjects.find(({ pattern }) => fits(pattern, subject))?.team ??
      namespaces.find(({ pattern }) => home !== undefined && fits(pattern, home))?.team ??
      labels?.flatMap((label) => findTeam(teams, label)?.name ?? [])[0] ??
      fallback
    );
  };
}
