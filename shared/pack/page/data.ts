import type { CheckInfo } from '../../checks/check.ts';
import type { Exception } from '../../governance/register.ts';
import type { ExceptionStatus } from '../../governance/triage.ts';
import type { FindingRecord } from '../../queries/finding-record.ts';
import type { GrantChange } from '../../rbac/diff.ts';
import type { GrantId } from '../../rbac/grants.ts';
import type { ExceptionEvent } from '../../records/report-cases.ts';
import type { DayCoverage } from '../../timeline/coverage-history.ts';
import type { Interval } from '../../timeline/intervals.ts';
import type { MemberInterval, NameInterval } from '../../timeline/people.ts';
import type { TimelineDay } from '../../timeline/states.ts';
import type { Packed } from './packed.ts';

/** On what authority a risky permission was held. */
export type Approval =
  | { kind: 'none' | 'stock' | 'unjudged' }
  | { kind: 'standard'; template: string }
  | {
      kind: 'excepted' | 'expired' | 'widened';
      id: string;
      approvers: string[];
      approved: string;
      expires: string;
      reason: string;
      ticket: string;
    };

/** What the authorizer says that a grant allows, in the terms of one check. */
export interface Risk {
  check: string;
  approval: Approval;
  /** Only on the objects of these names. */
  names?: string[];
  /** It rests on an access policy whose rules are not known. */
  uncertain?: true;
}

/** A grant, for as long as nothing about it changed. `cluster` is the name that it has at the end of the pack. */
export interface GrantInterval extends GrantId, Interval {
  cluster: string;
  /** Shared by the intervals of one unbroken holding. */
  holding: number;
  /** When the holding was first seen, if that was within the pack. */
  seen: string | null;
  /** If a new snapshot began this interval, when the one before it was taken. */
  after: string | null;
  /** What came at `until`. `changed` means that another interval of the holding follows. */
  end: 'changed' | 'removed' | 'retired' | null;
  bindings: string;
  managers: string;
  /** When its oldest binding says that it was made. */
  created: string | null;
  /** What its bindings' annotations say of an approver. Whoever made the binding wrote that, so it approves nothing. */
  claim: string | null;
  allows: string;
  risks: Risk[];
}

/** A grant as it last stood. If nothing in it is unapproved then, `unapprovedOn` is the first day on which something was. */
export type LastInterval = GrantInterval & { unapprovedOn?: string };

export interface PackChange extends GrantId {
  cluster: string;
  change: GrantChange['change'];
  /** It happened after `previousAt`, and by `seenAt`. */
  seenAt: string;
  previousAt: string;
  bindings: string;
  managers: string;
  detail: string;
}

export type FindingRow = Pick<
  FindingRecord,
  'cluster' | 'subject' | 'namespace' | 'check' | 'severity' | 'status' | 'owner' | 'due' | 'exception' | 'detail'
>;

/** An entry of the register at the pack's end, or an earlier version of one with what then happened to it. */
export interface PackException extends Exception {
  state: ExceptionStatus['state'] | Exclude<ExceptionEvent['event'], 'added'>;
  notes: string;
}

/** A part of the statement of completeness, which completeness.txt and the page both show. */
export interface Section {
  heading: string;
  lines: string[];
}

export interface ClusterSummary {
  name: string;
  formerNames: string[];
  environment: string;
  /** Its grants: opening + added - removed = closing. */
  opening: number;
  added: number;
  removed: number;
  changed: number;
  closing: number;
  /** How its last snapshot was read. Null if it has none. */
  source: string | null;
  retiredAt: string | null;
}

/** What a pack says of itself. */
export interface PackSummary {
  /** Such as "2026-Q4" or "2026-11-14". */
  title: string;
  zone: string;
  madeAt: string;
  days: TimelineDay[];
  /** The patterns that chose its clusters. None means the whole fleet. */
  chosen: string[];
  clusters: ClusterSummary[];

  runs: number;
  head: { seq: number; hash: string; recordedAt: string; signedBy: string | null };
}

export interface PageData extends PackSummary {
  /** The checks on what a subject may do come first. */
  checks: (Pick<CheckInfo, 'id' | 'title' | 'severity' | 'consequence'> & { permission: boolean })[];
  grants: Packed<GrantInterval>;
  members: Packed<MemberInterval>;
  /** Whose name each subject was. One that no roster knows is left out. */
  names: Packed<NameInterval>;
  changes: Packed<PackChange>;
  findings: Packed<FindingRow>;
  coverage: Packed<DayCoverage>;
  exceptions: PackException[];
  statement: Section[];
  /** Reports and reviews in the pack, by path. */
  documents: string[];
}
