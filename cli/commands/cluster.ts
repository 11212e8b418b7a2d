import { clusterEnvironment } from '../../shared/governance/policy.ts';
import { toDay } from '../../shared/input/dates.ts';
import { joinPresent } from '../../shared/rbac/describe.ts';
import type { Coverage } from '../../shared/records/coverage.ts';
import type { ClusterRecord } from '../../shared/records/fleet.ts';
import { recordClusterEvent } from '../../shared/run/cluster-records.ts';
import { type Column, fieldColumns } from '../../shared/tables/columns.ts';
import { coverageWarning, describeSnapshot } from '../../shared/timeline/coverage.ts';
import { type Define, query, withExamples } from '../options.ts';
import { table } from '../table.ts';
import type { QueryOptions } from '../workspace.ts';

/** A retired cluster has no coverage. */
type Row = Pick<ClusterRecord, 'retired' | 'formerNames'> & { coverage?: Coverage };

function describeNotes({ retired, formerNames, coverage }: Row, zone: string): string {
  const missing = coverage?.notCollected.map(({ part }) => part) ?? [];
  return joinPresent([
    retired && `${toDay(retired.at, zone)}: ${retired.reason}`,
    coverage?.status === 'current' ? coverageWarning(coverage, zone) : coverage?.reason,
    formerNames.length > 0 && `formerly ${formerNames.join(', ')}`,
    missing.length > 0 && `not collected: ${missing.join(', ')}`,
  ]);
}

export const define: Define = (command, terminal, open) => {
  withExamples(command, 'cluster list', 'cluster retire edge-3 --reason "Site closed"', 'cluster rename prod prod-eu');

  query(command.command('list', { isDefault: true }), 'cluster list')
    .description('each cluster, and how fresh its snapshot is')
    .action(async (options: QueryOptions) => {
      const { expected, retired, coverage, policy } = await (await open()).view(options);
      const clusters = [...expected, ...retired].map((cluster, index) => ({
        cluster: cluster.name,
        status: coverage[index]?.status ?? 'retired',
        environment: clusterEnvironment(policy.checks, cluster),
        formerNames: cluster.formerNames,
        uid: cluster.uid,
        grants: cluster.snapshot?.grants ?? null,
        retired: cluster.retired,
      }));
      terminal.json({ clusters, coverage });
      const rows = clusters.map((cluster, index) => ({ ...cluster, coverage: coverage[index] }));
      const columns: Column<(typeof rows)[number]>[] = [
        ...fieldColumns('cluster', 'status', 'environment', 'grants'),
        ['in force', (row) => row.coverage && describeSnapshot(row.coverage, policy.timeZone)],
        ['note', (row) => describeNotes(row, policy.timeZone)],
      ];
      terminal.print(table(columns, rows));
    });

  command
    .command('retire <name>')
    .description('record that a cluster has ended; its findings close as retired')
    .option('--reason <text>', 'why', 'Retired')
    .action(async (name: string, { reason }: { reason: string }) => {
      const { ledger, operator: by } = await open();
      const { seq } = await recordClusterEvent(ledger, { kind: 'retire', name, reason, by }, terminal.now());
      const advice = 'If the config lists it, remove it there, or the next run starts it afresh.';
      terminal.print(`${name} is retired. ${advice} Recorded as entry ${seq}.`);
    });

  command
    .command('rename <name> <new-name>')
    .description('give a cluster another name, keeping its history and due dates')
    .action(async (name: string, to: string) => {
      const { ledger, operator: by } = await open();
      const { seq } = await recordClusterEvent(ledger, { kind: 'rename', name, to, by }, terminal.now());
      terminal.print(`${name} is now ${to}. Use that name from now on. Recorded as entry ${seq}.`);
    });
};
