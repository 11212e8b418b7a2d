import type { CheckInfo } from '../../checks/check.ts';
import type { ExceptionStatus } from '../../governance/triage.ts';
import type { FindingRecord } from '../../queries/finding-record.ts';
import type { GrantChange } from '../../rbac/diff.ts';
import type { GrantId } from '../../rbac/grants.ts';
import type { Subject } from '../../rbac/subject.ts';
import type { Coverage } from '../../timeline/coverage.ts';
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

/** Instants in UTC. It held from `from`, and no longer at `until`; null means to the end of the pack. */
export interface Spell {
  from: string;
  until: string | null;
}

/** A grant, for as long as nothing about it changed. `cluster` is the name that it has at the end of the pack. */
export interface GrantInterval extends GrantId, Spell {
  cluster: string;
  /** Shared by the spells of one unbroken holding. */
  holding: number;
  /** When the holding was first seen, if that was within the pack. */
  seen: string | null;
  /** If a new snapshot began this spell, when the one before it was taken. */
  after: string | null;
  /** What came at `until`. `changed` means that another spell of the holding follows. */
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

export interface MemberInterval extends Spell {
  /** Null for the roster, which holds for every cluster. */
  cluster: string | null;
  group: Subject;
  member: Subject;
  /** The member's other names. */
  aliases: string[];
  left: boolean;
}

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

/** `withdrawn`: it was in the register during the pack's time, and has since been changed or taken out. */
export type PackException = Omit<ExceptionStatus, 'state' | 'daysLeft' | 'matches' | 'widened'> & {
  state: ExceptionStatus['state'] | 'withdrawn';
};

/** One cluster at the end of one day. */
export interface DayCoverage extends Pick<Coverage, 'cluster' | 'takenAt' | 'reason'> {
  day: string;
  status: Coverage['status'] | 'retired' | 'not-on-record';
  /** Why it cannot be vouched for. */
  doubt: string | null;
  /** What even a current snapshot of it lacks. */
  limits: string[];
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

export interface PackDay {
  day: string;
  /** Its first and last instants. The pack's last day may be cut short. */
  start: string;
  end: string;
}

/** What a pack says of itself. */
export interface PackSummary {
  /** Such as "2026-Q4" or "2026-11-14". */
  title: string;
  zone: string;
  madeAt: string;
  days: PackDay[];
  /** The patterns that chose its clusters. None means the whole fleet. */
  chosen: string[];
  clusters: ClusterSummary[];
  daysWithoutRun: string[];
  runs: number;
  head: { seq: number; hash: string; recordedAt: string; signedBy: string | null };
}

export interface PageData extends PackSummary {
  /** The checks on what a subject may do come first. */
  checks: (Pick<CheckInfo, 'id' | 'title' | 'severity' | 'consequence'> & { permission: boolean })[];
  grants: Packed<GrantInterval>;
  members: Packed<MemberInterval>;
  changes: Packed<PackChange>;
  findings: Packed<FindingRow>;
  coverage: Packed<DayCoverage>;
  exceptions: PackException[];
  /** Reports and reviews in the pack, by path. */
  documents: string[];
}
