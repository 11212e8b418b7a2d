import { addTo, memo, remembered } from '../rbac/collections.ts';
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
  const { resourceNames = [], ...unnamed } = rule;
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
  const answering = (questions: Rule[]): ((rules: Rule[]) => Rule[]) =>
    remembered((rules) => {
      const allowed: Rule[] = [];
      for (const question of questions) {
        for (const rule of intersect(rules, question)) {
          if (rule.resourceNames) allowed.push(...usable(rule, rules));
          else allowed.push(rule);
        }
      }
      return allowed;
    });
  const wide = answering([...anywhere, ...clusterWide]);
  const confined = clusterWide.length > 0 ? answering(anywhere) : wide;
  return ({ rules, namespace }) => (namespace === null ? wide(rules) : confined(rules));
}

interface Index {
  holdings: Map<Rule[], Holding[]>;
  listsFor(questions: Rule[]): Rule[][];
}

const indexes = new WeakMap<Cluster, Index>();

function indexOf(cluster: Cluster): Index {
  return memo(indexes, cluster, () => {
    const holdings: Index['holdings'] = new Map();
    for (const holding of cluster.holdings) {
      for (const { rules } of holding.grants) addTo(holdings, rules, holding);
    }
    return { holdings, listsFor: indexByResource(holdings.keys()) };
  });
}

function hitsAmong(cluster: Cluster, lists: Rule[][], behind: (grant: Grant) => Rule[]): Hit[] {
  const { holdings } = indexOf(cluster);
  const matters = (grant: Grant): boolean => behind(grant).length > 0;
  const hits: Hit[] = [];
  const seen = new Set<Holding>();
  for (const rules of lists) {
    for (const holding of holdings.get(rules) ?? []) {
      const { subject, namespace, grants: all } = holding;
      if (all.length > 1) {
        if (seen.has(holding)) continue;
        seen.add(holding);
      }
      const grants = all.every(matters) ? all : all.filter(matters);
      if (grants.length > 0)
        hits.push({ subject, namespace, grants, behind, severity: undefined, extent: undefined, detail: undefined });
    }
  }
  return hits;
}

/** The holdings in which some grant has rules behind it, each with just those grants. `may` rules out whole roles. */
export function holdingsWith(
  cluster: Cluster,
  may: (rules: Rule[]) => boolean,
  behind: (grant: Grant) => Rule[],
): Hit[] {
  return hitsAmong(cluster, [...indexOf(cluster).holdings.keys()].filter(may), behind);
}

/** The holdings that have some of what is asked. */
export function holdingsAllowed(cluster: Cluster, asks: Asks): Hit[] {
  const behind = asking(asks);
  const candidates = indexOf(cluster).listsFor([...(asks.anywhere ?? []), ...(asks.clusterWide ?? [])]);
  const allowing = candidates.filter((rules) => behind({ rules, namespace: null }).length > 0);
  return hitsAmong(cluster, allowing, behind);
}

/** Lowers a severity by a step for a grant that is confined to an ordinary namespace or to named objects. */
export function severityIn(cluster: Cluster, { namespace }: Holding, severity: Severity, named = false): Severity {
  return named || (namespace !== null && !cluster.isSystem(namespace)) ? stepDown(severity) : severity;
}

function hasNames(rule: Rule): boolean {
  return rule.resourceNames !== undefined;
}

export function isNamed({ grants, behind }: Hit): boolean {
  for (const grant of grants) if (!behind?.(grant).every(hasNames)) return false;
  return true;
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

export function runCheck(cluster: Cluster, check: Check): Hit[] {
  return memo(cluster.hits, check, () => check.run(cluster));
}
