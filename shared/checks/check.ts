import type { Grant } from '../rbac/grants.ts';
import type { Part, Rule } from '../rbac/snapshot.ts';
import type { Holding, IndexedCluster } from './cluster.ts';
import type { Finding, Severity } from './finding.ts';

export interface CheckInfo {
  /** Exceptions name checks by id, so an id never changes. */
  id: string;
  title: string;
  severity: Severity;
  /** The control in the CIS Kubernetes Benchmark 1.12, where one applies. */
  cis?: string;
  /** What can go wrong, for a reader who has never run kubectl. */
  consequence: string;
  fix: string;
}

export interface Hit extends Holding {
  /** The check's own severity, unless given. */
  severity?: Severity;
  /** The rules of one of the grants that make the check fire. All of them, unless given. */
  behind?: (grant: Grant) => Rule[];
  extent?: string[];
  detail?: string;
}

export interface Check extends CheckInfo {
  /** Without one of these parts the check cannot run, which is a gap in coverage. */
  needs?: Part[];
  /** Parts that it reads when they are there. */
  uses?: Part[];
  run(cluster: IndexedCluster): Hit[];
  /** Whether a finding that no longer fires stays open, because the access remains and only its labels have changed. */
  lingers?(gone: Finding, cluster: IndexedCluster): boolean;
  /** For a check that fires when a date passes: that instant. */
  firesAt?(finding: Finding, cluster: IndexedCluster): string | undefined;
}

/** True is a hit on the whole holding. An object adds to the hit, and is no hit if it leaves no grants. */
type HoldingResult = Partial<Hit> | boolean | undefined;

/** A check that looks at each subject's grants in each scope by themselves. */
export function eachHolding(test: (holding: Holding, cluster: IndexedCluster) => HoldingResult): Check['run'] {
  return (cluster) => {
    const hits: Hit[] = [];
    for (const holding of cluster.holdings) {
      const result = test(holding, cluster);
      if (result === true) hits.push(holding);
      else if (result && result.grants?.length !== 0) hits.push({ ...holding, ...result });
    }
    return hits;
  };
}
