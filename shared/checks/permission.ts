import { fits, fitsAny } from '../input/pattern.ts';
import { memo } from '../rbac/collections.ts';
import { type Grant, reaches } from '../rbac/grants.ts';
import { indexByResource, intersect } from '../rbac/rules.ts';
import type { Rule } from '../rbac/snapshot.ts';
import type { Check, CheckInfo, Hit, Holding } from './check.ts';
import type { Cluster } from './cluster.ts';
import { type Severity, stepDown } from './finding.ts';

/** The permissions that a check asks the authorizer about. */
export interface Asks {
  /** These count in any scope. */
  anywhere?: Rule[];
  /** These are on cluster-scoped resources, which a RoleBinding does not reach. */
  clusterWide?: Rule[];
}

export interface Permission extends CheckInfo, Pick<Check, 'uses'> {
  asks: Asks | ((cluster: Cluster) => Asks);
  /** One name is enough to do the harm, so a limit to named objects does not lower the severity. */
  anyName?: true;
  /** It counts only where it reaches this namespace. */
  onlyIn?: string;
  refine?(hit: Hit, cluster: Cluster): Hit | undefined;
}

/** Drops the verbs that a list of names makes useless, and treats the empty name as the whole collection. */
function usable(rule: Rule, all: Rule[]): Rule[] {
  if (!rule.resourceNames) return [rule];
  const { resourceNames, ...unnamed } = rule;
  const topLevel = rule.resources?.every((resource) => !resource.includes('/') && resource !== '*');
  const nameless = (verb: string): boolean => verb === 'deletecollection' || (verb === 'create' && !!topLevel);
  // Server-side apply creates an object by name, given patch as well.
  const applies = intersect(all, { ...rule, verbs: ['patch'] }).length > 0;
  const names = resourceNames.filter((name) => name !== '');
  const whole = rule.verbs.filter((verb) => nameless(verb) || ['list', 'watch', '*'].includes(verb));
  const named = rule.verbs.filter((verb) => !nameless(verb) || (verb === 'create' && applies));
  return [
    ...(names.length < resourceNames.length && whole.length > 0 ? [{ ...unnamed, verbs: whole }] : []),
    ...(names.length > 0 && named.length > 0 ? [{ ...rule, verbs: named, resourceNames: names }] : []),
  ];
}

/** Gives the part of a grant's rules that really allows what is asked, in that grant's scope. */
export function asking({
  anywhere = [],
  clusterWide = [],
}: Asks): (grant: Pick<Grant, 'rules' | 'namespace'>) => Rule[] {
  const everywhere = [...anywhere, ...clusterWide];
  const answers = { confined: new Map<Rule[], Rule[]>(), clusterWide: new Map<Rule[], Rule[]>() };
  return ({ rules, namespace }) => {
    const wide = namespace === null || clusterWide.length === 0;
    return memo(wide ? answers.clusterWide : answers.confined, rules, () => {
      const allowed: Rule[] = [];
      for (const question of wide ? everywhere : anywhere) {
        for (const rule of intersect(rules, question)) allowed.push(...usable(rule, rules));
      }
      return allowed;
    });
  };
}

interface Index {
  holdings: Map<Rule[], Holding[]>;
  listsFor(question: Rule): Rule[][];
}

const indexes = new WeakMap<Cluster, Index>();

function indexOf(cluster: Cluster): Index {
  return memo(indexes, cluster, () => {
    const holdings: Index['holdings'] = new Map();
    for (const holding of cluster.holdings) {
      for (const { rules } of holding.grants) memo(holdings, rules, () => []).push(holding);
    }
    return { holdings, listsFor: indexByResource(holdings.keys()) };
  });
}

function hitsAmong(holdings: Iterable<Holding>, behind: (grant: Grant) => Rule[]): Hit[] {
  const hits: Hit[] = [];
  const matters = (grant: Grant): boolean => behind(grant).length > 0;
  for (const { subject, namespace, grants } of holdings) {
    if (grants.some(matters))
      hits.push({
        subject,
        namespace,
        grants: grants.length === 1 ? grants : grants.filter(matters),
        behind,
        severity: undefined,
      });
  }
  return hits;
}

/** The holdings in which some grant has rules behind it, each with just those grants. `may` rules out whole roles. */
export function holdingsWith(
  cluster: Cluster,
  may: (rules: Rule[]) => boolean,
  behind: (grant: Grant) => Rule[],
): Hit[] {
  const { holdings } = indexOf(cluster);
  return hitsAmong(new Set([...holdings].flatMap(([rules, holders]) => (may(rules) ? holders : []))), behind);
}

/** The holdings that have some of what is asked. */
export function holdingsAllowed(cluster: Cluster, asks: Asks): Hit[] {
  const { holdings, listsFor } = indexOf(cluster);
  const behind = asking(asks);
  const candidates = new Set([...(asks.anywhere ?? []), ...(asks.clusterWide ?? [])].flatMap(listsFor));
  const allowing = [...candidates].filter((rules) => behind({ rules, namespace: null }).length > 0);
  return hitsAmong(new Set(allowing.flatMap((rules) => holdings.get(rules) ?? [])), behind);
}

/** Lowers a severity by a step for a grant that is confined to an ordinary namespace or to named objects. */
export function severityIn({ setting }: Cluster, { namespace }: Holding, severity: Severity, named = false): Severity {
  const ordinary =
    namespace !== null && !fitsAny(setting.systemNamespaces, namespace) && !fits(namespace, 'kube-system');
  return ordinary || named ? stepDown(severity) : severity;
}

export function isNamed({ grants, behind }: Hit): boolean {
  return grants.every((grant) => behind?.(grant).every((rule) => rule.resourceNames));
}

export function permission({ asks, anyName, onlyIn, refine, ...info }: Permission): Check {
  return {
    ...info,
    run(cluster) {
      const hits = holdingsAllowed(cluster, typeof asks === 'function' ? asks(cluster) : asks);
      for (const hit of hits) hit.severity = severityIn(cluster, hit, info.severity, !anyName && isNamed(hit));
      const reaching = onlyIn ? hits.filter((hit) => reaches(hit, onlyIn)) : hits;
      return refine ? reaching.map((hit) => refine(hit, cluster)).filter((hit) => hit !== undefined) : reaching;
    },
  };
}

export function hitsOf(cluster: Cluster, check: Check): Hit[] {
  return memo(cluster.hits, check, () => check.run(cluster));
}
