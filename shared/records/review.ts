import type { Severity } from '../checks/finding.ts';
import type { Ref } from '../ledger/format.ts';
import type { Subject } from '../rbac/subject.ts';
import type { Coverage } from './coverage.ts';

/** The grants of a row in one cluster. A null namespace is cluster-wide. */
export interface Place {
  clusterId: string;
  cluster: string;
  namespaces: (string | null)[];
}

export interface RowRisk {
  check: string;
  severity: Severity;
  /** The subject has full control by another role, which hides what this one allows from the checks. */
  byOtherRole: boolean;
}

/** What a reviewer decides on: one subject and role, across the clusters and namespaces of one owner. */
export interface ReviewRow {
  id: string;
  /** Null is unowned. */
  owner: string | null;
  holder: 'people' | 'serviceAccounts';
  subject: Subject;
  role: string;
  places: Place[];
  grants: number;
  allows: string;
  /** Worst first. */
  risks: RowRisk[];
  /** Who is known to act as the subject: a group's members, or the workloads that run as an account. */
  members: string[];
  exceptions: { id: string; expires: string; lapse: 'expired' | 'widened' | null }[];
}

export interface ReviewHeader {
  id: string;
  period: string;
  /** The instant whose grants are reviewed: the period's last, or the start of a review of an open period. */
  asOf: string;
  periodWasOpen: boolean;
  timeZone: string;
  /** The last day for returning sheets. */
  due: string;
  /** Of the frozen snapshots, at `asOf`. */
  coverage: Coverage[];
  /** The whole population: the grants of the rows, and Kubernetes' unchanged defaults, which need no decision. */
  grants: number;
  defaults: number;
}

/** A review's frozen population. */
export interface Review extends ReviewHeader {
  snapshots: { clusterId: string; run: number; takenAt: string; manifest: Ref<'snapshot'> }[];
  /** The policy on record at `asOf`. */
  policy: Ref<'policy'>;
  rows: ReviewRow[];
}

export type DecisionKind = 'keep' | 'revoke' | 'except';

export interface ReviewDecision {
  row: string;
  decision: DecisionKind;
  reviewer: string;
  comment: string;
  /** The SHA-256 of the returned sheet, and the line in it. */
  sheet: string;
  line: number;
}

export interface RecordedDecision extends ReviewDecision {
  /** The entry that recorded it, and when. */
  entry: number;
  at: string;
}

export interface Refusal {
  /** Null when the whole file is refused. */
  line: number | null;
  /** It names the file, the line and the fix. */
  message: string;
}

/** Every row is in exactly one. `to-remove` and `to-except` are decided, but not shown to be carried out. */
export const ROW_STATES = ['undecided', 'kept', 'removed', 'to-remove', 'excepted', 'to-except'] as const;

export type RowState = (typeof ROW_STATES)[number];

export interface Count {
  rows: number;
  grants: number;
}

/** The states add up to `all`. */
export type Totals = Record<RowState | 'all', Count>;

/** What a sign-off is tied to. It names no proving snapshot, so its hash stands while daily runs only confirm it. */
export interface ReviewResult {
  review: string;
  population: Ref<'review'>;
  rows: (Pick<ReviewRow, 'id' | 'subject' | 'role' | 'grants'> & {
    state: RowState;
    decision: RecordedDecision | null;
  })[];
}

export interface SignOff {
  by: string;
  at: string;
  entry: number;
  /** The hash of the stored result that was accepted. */
  result: string;
  statement: string;
  /** No decision has changed since. */
  matches: boolean;
  /** Rows that were outstanding when it was signed and no longer are, and the reverse. */
  settledSince: number;
  reopenedSince: number;
}

export interface OutstandingRow extends Pick<ReviewRow, 'id' | 'owner' | 'subject' | 'role' | 'grants'> {
  obstacles: string[];
  state: RowState;
}

/** Where a review stands. Nothing in it moves with the clock alone, so it changes only when there is news. */
export interface ReviewSummary extends ReviewHeader {
  /** Clusters whose snapshot for `asOf` arrived after the population was frozen, so that it was not reviewed. */
  arrivedLate: string[];
  startedAt: string;
  startedBy: string;
  totals: Totals;
  people: Totals;
  serviceAccounts: Totals;
  owners: { owner: string | null; totals: Totals }[];
  reviewers: string[];
  outstanding: OutstandingRow[];
  /** Removed rows whose proof, in some cluster, is older than the decision. */
  goneBeforeDecision: number;
  /** The hash that a sign-off would now be tied to. */
  result: string;
  /** Oldest first. */
  signOffs: SignOff[];
}
