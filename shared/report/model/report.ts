import type { CheckInfo } from '../../checks/check.ts';
import type { TemporaryGrant } from '../../queries/temporary-record.ts';
import type { ReviewSummary } from '../../review/summary.ts';
import type { Action } from './actions.ts';
import type { CaseSummary } from './cases.ts';
import type { ChangeSummary } from './changes.ts';
import type { ExceptionSummary } from './exceptions.ts';
import type { GuardrailSummary } from './guardrails.ts';
import type { HolderSummary } from './holders.ts';
import type { OwnerSummary } from './owners.ts';
import type { CoverageSummary } from './readings.ts';
import type { Trend } from './trend.ts';
import type { Verdict } from './verdict.ts';

/** What a report is about. */
export interface Heading {
  /** `2026-12`, `2026-Q4` or `recheck-RUN`. */
  name: string;
  type: 'month' | 'quarter' | 'recheck';
  /** The period is still open, so the report is judged by today's policy and is not stored. */
  soFar: boolean;
  /** Its first instant, and the first instant after it, in UTC. */
  start: string;
  end: string;
  /** 0 for the original. */
  amendment: number;
  /** The entry of the report that this one replaces. */
  amends?: number;
  recheck?: {
    run: number;
    reason: string;
    by: string;
    /** How many clusters in use it did not try. */
    leftOut?: number;
    /** The clusters for which it was given no newer dump than was on record. */
    nothingNew?: string[];
  };
}

/** With what, and by which rules, a report was made. */
export interface Provenance {
  /** The last entry that it rests on. */
  head: { seq: number; hash: string };
  policy: string;
  catalogue: number;
  tool: string;
}

export interface Facts extends Heading, CoverageSummary {
  timeZone: string;
  /** The instant at which findings and exceptions are judged. */
  asOf: string;
  provenance: Provenance;
  /** Files of the policy that could not be read. */
  problems: string[];
  hasRoster: boolean;
  trend: Trend;
  changes: ChangeSummary;
  cases: CaseSummary;
  exceptions: ExceptionSummary;
  /** Those that end by the exceptions' horizon count as expiring. */
  temporary: TemporaryGrant[];
  guardrails: GuardrailSummary;
  review: ReviewSummary | null;
  holders: HolderSummary;
  owners: OwnerSummary[];
  /** Each check that has an open or excepted case, worst first. */
  checks: (CheckInfo & { open: number; excepted: number })[];
}

/** All counting and ranking is done by the time this exists. It is plain JSON, and every list is whole and ranked. */
export interface Report extends Facts {
  verdict: Verdict;
  actions: Action[];
}

/** Files of several reports can share a folder. */
export function fileStem({ name, soFar, amendment }: Heading): string {
  return `${name}${soFar ? '-so-far' : ''}${amendment > 0 ? `-amendment-${amendment}` : ''}`;
}
