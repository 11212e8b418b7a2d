import type { Severity } from '../checks/finding.ts';
import type { Exception } from '../governance/register.ts';
import type { Closure } from '../governance/tracking.ts';
import type { ExceptionStatus, Status } from '../governance/triage.ts';
import type { TemporaryBinding } from '../guardrails/temporary.ts';
import type { Subject } from '../rbac/subject.ts';

export interface CaseRow {
  subject: Subject;
  role: string;
  status: Status;
  severity: Severity;
  /** Worst first. */
  checks: string[];
  clusters: string[];
  place: string;
  owners: string[];
  due: string | null;
  firstSeen: string;
  findings: number;
  /** It was not open at the start. */
  isNew: boolean;
  detail: string | null;
  /** The exception behind its most urgent finding, whether or not that still holds. */
  exception: string | null;
}

export interface ResolvedRow extends CaseRow {
  /** When it opened, or last came back. */
  since: string;
  /** The day on which the last of it went, and how many days it had been open. */
  resolved: string;
  days: number;
  /** The same subject and role is still open or excepted elsewhere, or for another check. */
  partly: boolean;
  /** For a case that came and went within the span: the first day on which it was critical and no exception covered it. */
  unapprovedOn?: string;
}

export interface CaseSummary {
  fixNow: CaseRow[];
  fixBy: CaseRow[];
  notes: CaseRow[];
  excepted: CaseRow[];
  resolved: ResolvedRow[];
  /** Of the cases that were wholly resolved. */
  speed: { cases: number; medianDays: number; longestDays: number } | null;
  /** Cases that closed without a fix. */
  closedOtherwise: Record<Exclude<Closure, 'resolved'>, number>;
  /** Critical cases that were open when their cluster was retired. */
  abandoned: CaseRow[];
  /** The other cases that were critical with no exception for only part of the span. Reports stored by 0.1.0 lack it. */
  unapproved?: (CaseRow & { unapprovedOn: string })[];
}

export interface ExceptionEvent {
  event: 'added' | 'renewed' | 'amended' | 'withdrawn';
  /** The day of the run that first saw it, or for an entry of the first register, of its approval. */
  day: string;
  entry: Exception;
  /** What it was before a renewal or an amendment. */
  was?: Exception;
  /** The days between the expiry of `was` and its renewal, on which nothing was covered. */
  lapse?: { from: string; to: string };
}

export interface ExceptionRow extends ExceptionStatus {
  /** How often its expiry has been put back, over the whole ledger. */
  renewals: number;
}

export interface ExceptionSummary {
  /** The last day that counts as expiring. It is never before the next report. */
  horizon: string;
  expiring: ExceptionRow[];
  expired: ExceptionRow[];
  active: ExceptionRow[];
  invalid: ExceptionRow[];
  events: (ExceptionEvent & { renewals: number })[];
}

export interface TemporaryGrant extends Omit<TemporaryBinding, 'subjects' | 'owner'> {
  cluster: string;
  subject: Subject;
  /** `unmanaged`: it has no expiry that can be read. One in any state may have `faults`. */
  state: 'overdue' | 'unmanaged' | 'expiring' | 'active';
  /** Zero on its last day. */
  daysLeft: number | null;
  /** A team of the config. Only this may decide who gets mail. */
  owner: string | null;
  /** What the binding's annotation says. */
  claimedOwner: string | null;
}

/** One owner's share. Its cases are made of that owner's findings alone, so they name nobody else's places. */
export interface OwnerSummary {
  owner: string;
  cases: CaseSummary;
  exceptions: ExceptionRow[];
  /** How many of those have expired, or expire by the report's horizon. */
  lapsing: number;
}

export type BySeverity = Record<Severity, number>;

/** Open cases as they were on record at some point, under the policy then in force. */
export interface TrendPoint {
  day: string;
  open: BySeverity;
}

export interface Trend {
  /** Oldest first, ending with the report's own count. None if no cluster has a snapshot. */
  points: TrendPoint[];
  /** From the first point to the last. Null when there is only one. */
  movement: { since: string; change: BySeverity; opened: number; closed: number } | null;
}
