import type { Column } from '../../shared/tables/columns.ts';
import { toCsv } from '../../shared/tables/csv.ts';
import { between, DAYS, type DemoDay } from './fleet.ts';

function demoCsv(headings: string[], rows: string[][]): string {
  const columns = headings.map((heading, at): Column<string[]> => [heading, (row) => row[at]]);
  return toCsv(columns, rows);
}

function roster(day: DemoDay): string {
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

function register(day: DemoDay): string {
  /** `term` is the days of the approval and of the expiry, counted back from today. */
  function entry(id: string, finding: string[], people: string[], term: [number, number], reason: string): string[] {
    return [id, ...finding, ...people, day.date(term[0]), reason, '', day.date(term[1])];
  }
  const platform = ['platform', 'ciso@example.com'];
  const shop = ['shop', 'ciso@example.com'];
  const twoApprovers = ['platform', 'ciso@example.com; cto@example.com'];
  const selfApproved = ['shop', 'shop@example.com'];
  const admins = ['*', 'group:platform-admins', '', 'cluster-admin'];
  const deployer = ['*', 'serviceaccount:gitops/deployer', '', 'workload-write'];
  const archiver = ['*', 'serviceaccount:backup/archiver', '', 'secrets-read'];
  const scraper = ['*', 'serviceaccount:monitoring/scraper', '', 'node-proxy'];
  const runner = ['staging', 'serviceaccount:ci/runner', '', 'secrets-read'];
  const interns = ['production', 'group:interns', 'shop', 'pod-exec'];
  const developers = ['staging', 'group:shop-developers', 'ci', 'pod-exec'];
  const deploys = 'Deploys every application from reviewed Git commits';
  return demoCsv(
    ['id', 'cluster', 'subject', 'namespace', 'checks', 'owner', 'approver', 'approved', 'reason', 'ticket', 'expires'],
    [
      entry('EX-1', admins, twoApprovers, [DAYS, -240], 'Break-glass access, behind hardware keys'),
      entry('EX-2', deployer, platform, day.ago > 40 ? [DAYS, 36] : [40, -140], deploys),
      entry('EX-3', archiver, platform, [DAYS, -12], 'Nightly backup 每晚备份全部命名空间'),
      entry('EX-4', scraper, platform, [DAYS, 6], 'Until the scraper can use nodes/metrics'),
      ...between(day, 52, -1, entry('EX-5', runner, shop, [52, -60], 'Migration of the signing keys')),
      ...between(day, DAYS, 70, entry('EX-6', interns, shop, [DAYS, 60], 'Summer project')),
      ...between(day, 16, -1, entry('EX-7', developers, selfApproved, [16, -75], 'Debugging builds')),
    ],
  );
}

/** The files that the config names, as they stood on a day. */
export function policyFiles(day: DemoDay): Record<string, string> {
  return { 'roster.csv': roster(day), 'exceptions.csv': register(day) };
}
