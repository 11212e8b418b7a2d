import type { Severity } from '../checks/finding.ts';
import type { Counts } from '../rbac/diff.ts';
import type { Subject, SubjectKind } from '../rbac/subject.ts';
import type { SideChanges } from './stored-changes.ts';

export type ChangeCounts = Counts & { transient: number };

export type ChangeKind = Exclude<keyof ChangeCounts, 'kept'>;

/** One change to one subject and role, in however many places it was made. */
export interface ChangeRow {
  change: ChangeKind;
  subject: Subject;
  role: string;
  detail: string;
  /** The worst finding that rests, or rested, on these grants. */
  risk: Severity | null;
  /** The risk is that of full control by another role, which hides what this one allows from the checks. */
  byOtherRole?: true;
  /** A check failed on their cluster, so that having no risk proves nothing. */
  unjudged?: true;
  place: string;
  grants: number;
  /** For a transient grant: the first snapshot that had it, and the first by which it had gone everywhere. */
  seen?: { first: string; goneBy: string | null };
}

export interface ChangeSummary {
  /** Null, here and for a cluster, when no snapshot was taken: that is not the same as no change. */
  counts: ChangeCounts | null;
  clusters: {
    cluster: string;
    status: 'compared' | 'baseline' | 'unreadable' | 'not-in-run';
    from: string | null;
    to: string | null;
    retired?: true;
    counts: ChangeCounts | null;
  }[];
  /** Grants with any change. One that is added, removed or changed may have had transient access too. */
  touched: number;
  rows: ChangeRow[];
  /** People who joined or left a bound OpenShift Group, which changes who has access and no grant. */
  members: (SideChanges['members'][number] & { cluster: string })[];
}

/** The most that a subject may do in one cluster, strongest first. `other` is any lesser grant. */
export const ACCESS_LEVELS = ['full', 'critical', 'high', 'other'] as const;

export type AccessLevel = (typeof ACCESS_LEVELS)[number];

export interface HolderRow {
  subject: Subject;
  kind: SubjectKind;
  level: AccessLevel;
  /** The clusters in which it has each level. */
  clusters: Record<AccessLevel, string[]>;
  grants: number;
  /** Its open checks, worst first. */
  open: string[];
  severity: Severity | null;
  excepted: boolean;
  /** For a group, its members by the roster. For a person, the names under which they are bound, if there are others. */
  members?: string[];
  /** For a user or an IAM identity, where there is a roster. */
  roster?: 'listed' | 'left' | 'unlisted';
}

export interface HolderSummary {
  /** Every subject that holds a grant, strongest first. */
  subjects: HolderRow[];
  /** Each template, with the cases that are standard because they fit it. */
  templates: { name: string; description: string; holders: string[]; cases: number }[];
}

/** A count, or the words for why there is none. */
export type Measure = number | string;

export interface GuardrailRow {
  cluster: string;
  namespaces: Measure;
  /** How many of the namespaces have each. */
  podSecurity: Measure;
  quota: Measure;
  defaultDeny: Measure;
  enforced: Measure;
  /** Failed results in its policy reports. */
  failing: Measure;
  /** Some of this was carried forward from an older reading. */
  old: boolean;
  longInAudit: string[];
}

export interface GuardrailSummary {
  clusters: GuardrailRow[];
  /** Weakenings first. The same change in many places is one row. */
  changes: { object: string; change: string; weakened: boolean; place: string }[];
  /** Grants whose expiry was moved, set or dropped. */
  expiries: (SideChanges['expiries'][number] & { cluster: string })[];
}
