import { BUILT_IN_TEMPLATES } from '../governance/built-in-templates.ts';

/** The config when there is no file. It stands apart from the schema, which takes longer to load than a query to run. */
export const DEFAULTS = {
  timeZone: 'UTC',
  fiscalYearStart: 1,
  clusters: [],
  discover: [],
  maxAge: '2d',
  timeout: '5m',
  concurrency: 4,
  systemNamespaces: ['kube-*', 'openshift', 'openshift-*'],
  manyNamespaces: 5,
  dueDays: { high: 30, medium: 90 },
  ownerKey: 'rbac-ledger.io/owner',
  teams: [],
  identity: { users: [], groups: [], broadGroups: [] },
  exceptions: { maxTerm: '1y', expiringDays: 30, twoApprovers: [] },
  templates: BUILT_IN_TEMPLATES,
  serviceAccounts: [],
  purposes: {},
};
