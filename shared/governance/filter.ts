import { compareSeverity, type Severity } from '../checks/finding.ts';
import { fitsAny } from '../input/pattern.ts';
import { UNOWNED } from './owners.ts';
import type { TrackedFinding } from './tracking.ts';
import { findingId, type Status, type TriagedFinding } from './triage.ts';

export const LIFECYCLES = ['new', 'still-open', 'reopened', 'resolved', 'superseded', 'policy', 'retired'] as const;
export type Lifecycle = (typeof LIFECYCLES)[number];

/** Where a finding stands as of the snapshot taken at this time. A closed one is named by how it closed. */
export function findingLifecycle({ closed, reopened, firstSeen }: TrackedFinding, takenAt: string): Lifecycle {
  if (closed) return closed.how;
  if (reopened && reopened >= takenAt) return 'reopened';
  return firstSeen >= takenAt ? 'new' : 'still-open';
}

/** Each list takes patterns, and one that is left out lets everything through. */
export interface Filter {
  /** This severity or worse. */
  severity?: Severity;
  status?: Status[];
  state?: Lifecycle[];
  check?: string[];
  subject?: string[];
  role?: string[];
  /** `cluster-wide` is the findings with no namespace. */
  namespace?: string[];
  ownedBy?: string[];
  id?: string[];
}

export function passes(filter: Filter, triaged: TriagedFinding, takenAt: string): boolean {
  const { finding, status, owner } = triaged;
  const { severity, check, subject, role, namespace, ownedBy, id, state } = filter;
  return (
    (!severity || compareSeverity(finding.severity, severity) <= 0) &&
    (!filter.status || filter.status.includes(status)) &&
    (!state || state.includes(findingLifecycle(finding, takenAt))) &&
    (!check || fitsAny(check, finding.check)) &&
    (!subject || fitsAny(subject, finding.subject)) &&
    (!role || finding.via.some((via) => fitsAny(role, via.role) || fitsAny(role, via.role.replace(/^\w+\//, '')))) &&
    (!namespace ||
      (finding.namespace === null ? namespace.includes('cluster-wide') : fitsAny(namespace, finding.namespace))) &&
    (!ownedBy || fitsAny(ownedBy, owner ?? UNOWNED)) &&
    (!id || id.includes(findingId(triaged)))
  );
}
