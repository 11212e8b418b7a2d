import { type Part, RBAC_KINDS, type Rbac, type RbacKind, type Snapshot } from '../rbac/snapshot.ts';
import { hasStatus } from './api/api.ts';
import { withoutSensitiveMessages } from './parts/policy-reports.ts';
import { type Reading, UnreadableError } from './source.ts';

/** Each context part as it came out: its value, why it could not be read, or nothing if the cluster has no such thing. */
export type PartResults = { [P in Part]?: Snapshot[P] | UnreadableError };

export type SnapshotContent = Pick<Reading, 'snapshot' | 'gaps' | 'forbidden' | 'uid' | 'kindsFound'>;

export function assembleSnapshot(rbac: Rbac, outcomes: PartResults, uid: string | null): SnapshotContent {
  const snapshot: Snapshot = { rbac };
  const gaps: Reading['gaps'] = {};
  for (const part of (Object.keys(outcomes) as Part[]).sort()) {
    const outcome = outcomes[part];
    if (outcome instanceof UnreadableError) gaps[part] = outcome.message;
    else if (outcome) Object.assign(snapshot, { [part]: outcome });
  }
  if (typeof snapshot.policyReports === 'object') {
    snapshot.policyReports = withoutSensitiveMessages(
      snapshot.policyReports,
      snapshot.kyvernoPolicies,
      'kyvernoPolicies' in gaps,
    );
  }
  const refused = (Object.keys(gaps) as Part[]).filter((part) => hasStatus(outcomes[part], 403));
  return {
    snapshot,
    gaps,
    forbidden: refused.length > 0 ? refused : undefined,
    uid,
    kindsFound: RBAC_KINDS.filter((kind) => holds(rbac, kind)),
  };
}

function holds({ roles, bindings }: Rbac, kind: RbacKind): boolean {
  const objects = kind.endsWith('Binding') ? bindings : roles.filter(({ supplied }) => !supplied);
  return objects.some(({ namespace }) => (namespace === null) === kind.startsWith('Cluster'));
}
