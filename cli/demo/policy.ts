import type { Column } from '../../shared/tables/columns.ts';
import { toCsv } from '../../shared/tables/csv.ts';
import { between, DAYS, type Day } from './fleet.ts';

export const CONFIG = `# The demo's made-up company. \`rbac-ledger demo\` writes this folder afresh each time.
store: .rbac-ledger
clusters:
  - { name: production, environment: production }
  - { name: staging, environment: staging }
  - { name: edge, environment: edge }
teams:
  - { name: platform, addresses: platform@example.com, clusters: '*' }
  - { name: shop, addresses: shop@example.com, namespaces: [shop, ci] }
  - { name: payments, addresses: payments@example.com, namespaces: payments }
mail:
  from: rbac-ledger@example.com
  compliance: compliance@example.com
identity:
  users: '*@example.com'
  roster: roster.csv
exceptions:
  file: exceptions.csv
  twoApprovers: [cluster-admin, rbac-*]
templates:
  - { name: application-releaser, holders: 'group:*-developers' }
  - { name: platform-operator, holders: 'group:platform-engineers' }
serviceAccounts:
  - { subject: 'serviceaccount:backup/archiver', purpose: backup }
  - { subject: 'serviceaccount:ci/runner', purpose: build }
`;

function demoCsv(headings: string[], rows: string[][]): string {
  return toCsv(
    headings.map((heading, at): Column<string[]> => [heading, (row) => row[at]]),
    rows,
  );
}

function roster(day: Day): string {
  return demoCsv(
    ['user', 'team', 'groups', 'left'],
    [
      ['ciso@example.com', 'security', 'security', 'no'],
      ['cto@example.com', 'management', '', 'no'],
      ['ines@example.com', 'platform', 'platform-admins; platform-engineers', 'no'],
      ['kofi@example.com', 'platform', 'platform-engineers', 'no'],
      ['li.na@example.com', 'shop', 'shop-developers', 'no'],
      ['mara@example.com', 'payments', '', day.ago > 27 ? 'no' : 'yes'],
      ['priya@example.com', 'support', 'support', 'no'],
      ['tomas@example.com', 'payments', '', 'no'],
    ],
  );
}

function register(day: Day): string {
  const entry = (
    id: string,
    finding: string[],
    people: string[],
    [approved, expires]: [number, number],
    reason: string,
  ): string[] => [id, ...finding, ...people, day.date(approved), reason, '', day.date(expires)];
  const platform = ['platform', 'ciso@example.com'];
  const deployer = ['*', 'serviceaccount:gitops/deployer', '', 'workload-write'];
  const deploys = 'Deploys every application from reviewed Git commits';
  return demoCsv(
    ['id', 'cluster', 'subject', 'namespace', 'checks', 'owner', 'approver', 'approved', 'reason', 'ticket', 'expires'],
    [
      entry(
        'EX-1',
        ['*', 'group:platform-admins', '', 'cluster-admin'],
        ['platform', 'ciso@example.com; cto@example.com'],
        [DAYS, -240],
        'Break-glass access, behind hardware keys',
      ),
      entry('EX-2', deployer, platform, day.ago > 40 ? [DAYS, 36] : [40, -140], deploys),
      entry(
        'EX-3',
        ['*', 'serviceaccount:backup/archiver', '', 'secrets-read'],
        platform,
        [DAYS, -12],
        'Nightly backup 每晚备份全部命名空间',
      ),
      entry(
        'EX-4',
        ['*', 'serviceaccount:monitoring/scraper', '', 'node-proxy'],
        platform,
        [DAYS, 6],
        'Until the scraper can use nodes/metrics',
      ),
      ...between(
        day,
        52,
        -1,
        entry(
          'EX-5',
          ['staging', 'serviceaccount:ci/runner', '', 'secrets-read'],
          ['shop', 'ciso@example.com'],
          [52, -60],
          'Migration of the signing keys',
        ),
      ),
      ...between(
        day,
        DAYS,
        70,
        entry(
          'EX-6',
          ['production', 'group:interns', 'shop', 'pod-exec'],
          ['shop', 'ciso@example.com'],
          [DAYS, 60],
          'Summer project',
        ),
      ),
      ...between(
        day,
        16,
        -1,
        entry(
          'EX-7',
          ['staging', 'group:shop-developers', 'ci', 'pod-exec'],
          ['shop', 'shop@example.com'],
          [16, -75],
          'Debugging builds',
        ),
      ),
    ],
  );
}

/** The files that the config names, as they stood on a day. */
export function policyFiles(day: Day): Record<string, string> {
  return { 'roster.csv': roster(day), 'exceptions.csv': register(day) };
}
