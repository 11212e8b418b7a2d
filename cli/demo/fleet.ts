import { BUILT_IN_TEMPLATES } from '../../shared/governance/built-in-templates.ts';
import { templateManifest } from '../../shared/governance/templates.ts';
import { READ, rule, WRITE } from '../../shared/rbac/rules.ts';
import {
  application,
  binding,
  clusterRole,
  defaultDeny,
  limitRange,
  namespace,
  policyReport,
  quota,
  signedImagesPolicy,
} from './objects.ts';

export const CLUSTERS = ['production', 'staging', 'edge'];
export const DAYS = 93;

/** A day of the demo's history. Days are counted back from today. */
export interface DemoDay {
  ago: number;
  /** The date so many days before today. */
  date(ago: number): string;
}

export function isDown(cluster: string, { ago }: DemoDay): boolean {
  return cluster === 'edge' && ago <= 33 && ago >= 31;
}

/** The items if the day is in a range, which includes `from` and not `until`. Otherwise none. */
export function between<T>({ ago }: DemoDay, from: number, until: number, ...items: T[]): T[] {
  return ago <= from && ago > until ? items : [];
}

const STILL = -1;
const MANAGE = [...READ, ...WRITE, 'delete'];

function everywhere(day: DemoDay): object[] {
  return [
    ...BUILT_IN_TEMPLATES.map(templateManifest),
    ...['backup', 'gitops', 'monitoring', 'shop'].map((name) => namespace(name, 'baseline')),
    quota('shop'),
    limitRange('shop'),
    defaultDeny('shop'),
    binding('group:platform-admins', 'cluster-admin'),
    binding('group:platform-engineers', 'rbac-ledger:platform-operator'),
    binding('group:shop-developers', 'rbac-ledger:application-releaser', 'shop'),
    ...between(day, 66, STILL, binding('group:security', 'rbac-ledger:security-auditor')),
    ...application('gitops', 'deployer', [
      rule(MANAGE, 'apps', 'deployments statefulsets'),
      rule(MANAGE, '', 'services'),
    ]),
    ...application('backup', 'archiver', [rule(READ, '', 'configmaps persistentvolumeclaims secrets')]),
    ...application('monitoring', 'scraper', [rule(READ, '', 'nodes pods services'), rule(['get'], '', 'nodes/proxy')]),
  ];
}

function production(day: DemoDay): object[] {
  const onCall = (expires: number): { annotations: Record<string, string> } => ({
    annotations: {
      'rbac-ledger.io/expires': `${day.date(expires)}T18:00:00Z`,
      'rbac-ledger.io/owner': 'payments',
      'rbac-ledger.io/approver': 'ciso@example.com',
      'rbac-ledger.io/ticket': 'INC-2291',
    },
  });
  const settling = [rule(['get'], '', 'configmaps'), ...between(day, 0, STILL, rule(['create'], 'batch', 'jobs'))];
  return [
    namespace('payments', day.ago > 10 ? 'restricted' : 'privileged'),
    quota('payments'),
    defaultDeny('payments'),
    signedImagesPolicy(day.ago > 25 ? 'Enforce' : 'Audit'),
    binding('group:support', 'view'),
    policyReport('payments', 'settlement', day.ago > 25 ? 'pass' : 'fail'),
    binding('user:mara@example.com', 'edit', 'payments'),
    ...application('payments', 'settlement', settling, 'payments'),
    clusterRole('debugger', rule(READ, '', 'pods pods/log'), rule(['create'], '', 'pods/portforward')),
    ...between(day, DAYS, 71, binding('group:interns', 'edit', 'shop')),
    ...between(day, 47, 44, binding('user:consultant@vendor.example', 'admin', 'payments')),
    ...between(day, 14, STILL, binding('user:tomas@example.com', 'debugger', 'payments', onCall(7))),
    ...between(day, 4, STILL, binding('user:li.na@example.com', 'view', 'payments', onCall(-10))),
    ...between(day, 0, STILL, binding('group:data-science', 'view', 'shop')),
  ];
}

function staging(day: DemoDay): object[] {
  const building = [rule(MANAGE, 'batch', 'jobs'), ...between(day, 55, 38, rule(READ, '', 'secrets'))];
  return [
    namespace('ci', 'baseline'),
    signedImagesPolicy('Enforce'),
    binding('group:support', 'view'),
    policyReport('ci', 'runner', 'pass'),
    ...application('ci', 'runner', building),
    ...application('shop', 'queue-operator', [rule(['*'], 'queues.example.com', '*')], 'shop'),
    ...between(day, 18, STILL, binding('group:shop-developers', 'edit', 'ci')),
    ...between(day, 29, 12, binding('serviceaccount:shop/default', 'view', 'shop')),
    ...between(day, DAYS, 0, binding('user:li.na@example.com', 'load-tester', 'shop')),
  ];
}

function edge(day: DemoDay): object[] {
  return [binding('group:support', day.ago > 20 ? 'view' : 'cluster-admin')];
}

/** What the made-up company has added to a fresh cluster, on one day. */
export function demoObjects(cluster: string, day: DemoDay): object[] {
  const own = cluster === 'production' ? production : cluster === 'staging' ? staging : edge;
  return [...everywhere(day), ...own(day)];
}
