import { type GuardrailMemory, NO_MEMORY } from '../guardrails/memory.ts';
import type { Identities, Person } from '../identity/identities.ts';
import { resolveIdentities } from '../identity/identities.ts';
import { fits, fitsAny } from '../input/pattern.ts';
import { groupBy, remembered } from '../rbac/collections.ts';
import type { Access } from '../rbac/grants.ts';
import type { Namespace, Rule, Snapshot, Workload } from '../rbac/snapshot.ts';
import { accountSubject, type Subject } from '../rbac/subject.ts';
import type { Check, Hit, Holding } from './check.ts';

/** What the policy says that bears on the checks of one cluster. */
export interface Setting {
  systemNamespaces: string[];
  /** Patterns of the names that the identity provider issues, and of groups that hold nearly everyone. */
  identity: { users: string[]; groups: string[]; broadGroups: string[] };
  roster: Person[] | null;
  ownerKey: string;
  /** From how many namespaces on one role counts as copied. */
  manyNamespaces: number;
  purposeOf(subject: Subject): { purpose: string; ceiling: Rule[] } | undefined;
  isJustified(subject: Subject, role: string): boolean;
  /** Whether an instant has passed. Checks learn the time only by asking, so that it is known how long they hold. */
  hasPassed(instant: string): boolean;
}

/** A snapshot, with the look-ups that several checks share. */
export interface Cluster {
  snapshot: Snapshot;
  access: Access;
  setting: Setting;
  memory: GuardrailMemory;
  /** The 34 of v1.34.3. */
  minor: number | null;
  holdings: Holding[];
  namespaces: Map<string, Namespace>;
  /** Whether a scope, which for an access policy may be a pattern, takes in a system namespace. */
  isSystem(namespace: string): boolean;
  /** Null when service accounts were not collected. */
  accounts: Set<Subject> | null;
  workloads: Map<Subject, Workload[]>;
  identities: Identities;
  /** What each check has found so far, since some build on others. */
  hits: Map<Check, Hit[]>;
}

export function indexCluster(snapshot: Snapshot, access: Access, setting: Setting, memory = NO_MEMORY): Cluster {
  const minor = /^v?1\.(\d+)/.exec(snapshot.server?.version ?? '')?.[1];
  const holdings: Holding[] = [];
  access.bySubject.forEach((scopes, subject) => {
    scopes.forEach((grants, namespace) => void holdings.push({ subject, namespace, grants }));
  });
  const { namespaces = [], serviceAccounts, workloads = [] } = snapshot;
  return {
    snapshot,
    access,
    setting,
    memory,
    minor: minor ? Number(minor) : null,
    holdings,
    namespaces: new Map(namespaces.map((namespace) => [namespace.name, namespace])),
    isSystem: remembered((scope) => fitsAny(setting.systemNamespaces, scope) || fits(scope, 'kube-system')),
    accounts: serviceAccounts
      ? new Set(serviceAccounts.map(({ namespace, name }) => accountSubject(namespace, name)))
      : null,
    workloads: groupBy(workloads, ({ namespace, serviceAccount }) => accountSubject(namespace, serviceAccount)),
    identities: resolveIdentities(setting.roster, snapshot.groups),
    hits: new Map(),
  };
}

export function workloadName({ kind, name }: Workload): string {
  return `${kind}/${name}`;
}
