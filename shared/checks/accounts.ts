import { sortedSet } from '../rbac/collections.ts';
import { describeRules, formatList } from '../rbac/describe.ts';
import type { Grant } from '../rbac/grants.ts';
import { subtract } from '../rbac/rules.ts';
import type { Rule, Workload } from '../rbac/snapshot.ts';
import { parseAccount, subjectKind } from '../rbac/subject.ts';
import { type Check, eachHolding } from './check.ts';
import { workloadName } from './cluster.ts';
import { worstRisk } from './risks.ts';
import { defaultAccess } from './stock.ts';

const DEFAULT_SERVICEACCOUNT: Check = {
  id: 'default-serviceaccount',
  title: "Granted to a namespace's default account",
  severity: 'medium',
  cis: '5.1.5',
  consequence: 'Every application in the namespace that names no account of its own gets this access.',
  fix: 'Create an account for the application that needs it, and bind the role to that.',
  run: eachHolding(({ subject }) => subject.endsWith('/default') && subjectKind(subject) === 'serviceaccount'),
};

/** A Job gets a new name on each run, so Jobs count as one application unless their labels name different ones. */
function applicationName(workload: Workload): string {
  if (workload.kind !== 'Job') return workloadName(workload);
  return workload.application ? `Jobs of ${workload.application}` : 'Jobs';
}

const SHARED_SERVICEACCOUNT: Check = {
  id: 'shared-serviceaccount',
  title: 'One account for several applications',
  severity: 'high',
  consequence: 'A break-in at the weakest application gives the access of all, and the log cannot tell them apart.',
  fix: 'Give each application an account of its own, with only the roles that it needs.',
  needs: ['workloads'],
  run: eachHolding((holding, cluster) => {
    const workloads = cluster.workloads.get(holding.subject);
    if (!workloads || workloads.length < 2) return false;
    const extent = sortedSet(workloads.map(applicationName));
    if (extent.length < 2 || (holding.grants.every(cluster.isReadOnly) && !worstRisk(cluster, holding))) return false;
    return { extent, detail: `Used by ${formatList(extent)}.` };
  }),
};

const IDLE_SERVICEACCOUNT: Check = {
  id: 'idle-serviceaccount',
  title: 'A powerful account that nothing runs as',
  severity: 'low',
  consequence:
    'Either its token is kept outside the cluster, or the access is left over and nobody would notice its use.',
  fix: 'Find who holds its token. If nobody does, delete the account and its bindings.',
  needs: ['workloads'],
  uses: ['serviceAccounts'],
  run: eachHolding((holding, cluster) => {
    const { subject } = holding;
    const exists = cluster.accounts?.has(subject) ?? subjectKind(subject) === 'serviceaccount';
    return exists && !cluster.workloads.has(subject) && worstRisk(cluster, holding) !== undefined;
  }),
};

const PURPOSE_EXCEEDED: Check = {
  id: 'purpose-exceeded',
  title: 'Holds more than its purpose needs',
  severity: 'high',
  consequence: 'Whoever breaks into this tool gains access that the tool never uses.',
  fix: 'Remove the excess, or declare the account with the purpose that it really has.',
  run: eachHolding(({ subject, grants }, { setting }) => {
    const declared = setting.declaredPurpose(subject);
    if (!declared) return false;
    const ceiling = [...declared.ceiling, ...defaultAccess(subject)];
    const behind = (grant: Grant): Rule[] => subtract(grant.rules, ceiling);
    const excess = grants.filter((grant) => behind(grant).length > 0);
    return { grants: excess, behind, detail: `Beyond ${declared.purpose}: ${describeRules(excess.flatMap(behind))}.` };
  }),
};

const MISSING_SUBJECT: Check = {
  id: 'missing-subject',
  title: 'Granted to an account that does not exist',
  severity: 'medium',
  consequence: 'Whoever next creates an account of that name gets this access, unreviewed.',
  fix: 'Remove the account from the binding.',
  needs: ['serviceAccounts'],
  uses: ['namespaces'],
  run: eachHolding(({ subject }, { accounts, namespaces, snapshot }) => {
    const account = accounts?.has(subject) ? undefined : parseAccount(subject);
    // Kubernetes creates `default` in every namespace, so manifests never list it.
    if (account?.name === 'default') return !!snapshot.namespaces && !namespaces.has(account.namespace);
    return account !== undefined;
  }),
};

export const ACCOUNT_CHECKS: Check[] = [
  DEFAULT_SERVICEACCOUNT,
  SHARED_SERVICEACCOUNT,
  IDLE_SERVICEACCOUNT,
  PURPOSE_EXCEEDED,
  MISSING_SUBJECT,
];
