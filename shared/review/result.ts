import {
  type Count,
  type RecordedDecision,
  type ReviewRow,
  ROW_STATES,
  type RowState,
  type Totals,
} from '../records/review.ts';

/** The snapshot that lacks a revoked row's grants in one cluster. */
export interface Proof {
  cluster: string;
  run: number;
  takenAt: string;
  /** It is later than the frozen snapshot but earlier than the decision: the access had gone already. */
  beforeDecision: boolean;
}

/** What one cluster shows of a decision on a row. */
export interface DecisionEvidence {
  /** Why the decision does not count as carried out there. */
  obstacle?: string;
  proof?: Proof;
  /** The ids of the exceptions that cover its findings there. */
  coveredBy?: string[];
}

export interface RowResult extends ReviewRow {
  state: RowState;
  decision: RecordedDecision | null;
  /** The decisions that it replaced, oldest first. */
  replaced: RecordedDecision[];
  obstacles: string[];
  proofs: Proof[];
  coveredBy: string[];
}

export function isOutstanding({ state }: { state: RowState }): boolean {
  return state === 'to-remove' || state === 'to-except';
}

function rowState(decision: RecordedDecision | null, carriedOut: boolean, coveredBy: string[]): RowState {
  if (!decision) return 'undecided';
  if (decision.decision === 'keep') return 'kept';
  if (decision.decision === 'revoke') return carriedOut ? 'removed' : 'to-remove';
  if (!carriedOut) return 'to-except';
  // With no finding there is nothing for an exception to cover, and the row must not claim one.
  return coveredBy.length > 0 ? 'excepted' : 'kept';
}

export function rowResult(row: ReviewRow, decisions: RecordedDecision[], evidence: DecisionEvidence[]): RowResult {
  const decision = decisions.at(-1) ?? null;
  const obstacles = evidence.flatMap(({ obstacle }) => obstacle ?? []);
  const coveredBy = [...new Set(evidence.flatMap((each) => each.coveredBy ?? []))];
  const carriedOut = obstacles.length === 0 && evidence.length === row.places.length;
  return {
    ...row,
    state: rowState(decision, carriedOut, coveredBy),
    decision,
    replaced: decisions.slice(0, -1),
    obstacles,
    proofs: evidence.flatMap(({ proof }) => proof ?? []),
    coveredBy,
  };
}

export function countRows(rows: { grants: number }[]): Count {
  return { rows: rows.length, grants: rows.reduce((sum, row) => sum + row.grants, 0) };
}

export function countByState(rows: RowResult[]): Totals {
  const states = ROW_STATES.map((state) => [state, countRows(rows.filter((row) => row.state === state))]);
  return { all: countRows(rows), ...Object.fromEntries(states) };
}
