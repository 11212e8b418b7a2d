import { clusterEnvironment } from '../../shared/governance/policy.ts';
import { toDay } from '../../shared/input/dates.ts';
import type { ClusterEvent } from '../../shared/records/events.ts';
import { recordClusterEvent } from '../../shared/run/cluster-records.ts';
import { coverageWarning, describeSnapshot } from '../../shared/timeline/coverage.ts';
import { operator } from '../operator.ts';
import { type Define, type QueryOptions, query, withExamples } from '../options.ts';
import { table } from '../table.ts';
import { openWorkspace } from '../workspace.ts';

export const define: Define = (command, terminal) => {
  withExamples(command, 'cluster list', 'cluster retire edge-3 --reason "Site closed"', 'cluster rename prod prod-eu');

  query(command.command('list', { isDefault: true }), 'cluster list')
    .description('each cluster, and how fresh its snapshot is')
    .action(async (options: QueryOptions) => {
      const { expected, retired, coverage, policy } = await (await openWorkspace(command, terminal)).view(options);
      const clusters = [...expected, ...retired].map((cluster, index) => ({
        cluster: cluster.name,
        status: coverage[index]?.status ?? 'retired',
        environment: clusterEnvironment(policy.checks, cluster),
        formerNames: cluster.formerNames,
        uid: cluster.uid,
        grants: cluster.snapshot?.grants ?? null,
        retired: cluster.retired,
      }));
      if (options.json) return terminal.json({ clusters, coverage });
      const rows = clusters.map(({ cluster, status, environment, grants, formerNames, retired: end }, index) => {
        const covered = coverage[index];
        const notes = [
          end && `${toDay(end.at, policy.timeZone)}: ${end.reason}`,
          covered?.status === 'current' ? coverageWarning(covered, policy.timeZone) : covered?.reason,
          formerNames.length > 0 && `formerly ${formerNames.join(', ')}`,
          covered?.notCollected.length && `not collected: ${covered.notCollected.map(({ part }) => part).join(', ')}`,
        ];
        return [
          cluster,
          status,
          environment,
          grants ?? '',
          covered ? describeSnapshot(covered, policy.timeZone) : '',
          notes.filter(Boolean).join('; '),
        ];
      });
      terminal.print(table(['CLUSTER', 'STATUS', 'ENVIRONMENT', 'GRANTS', 'IN FORCE', 'NOTE'], rows, terminal.columns));
    });

  async function record(event: ClusterEvent, done: string): Promise<void> {
    const { ledger } = await openWorkspace(command, terminal);
    const entry = await recordClusterEvent(ledger, event, terminal.now());
    terminal.print(`${done} Recorded as entry ${entry.seq}.`);
  }

  command
    .command('retire <name>')
    .description('record that a cluster has ended; its findings close as retired')
    .option('--reason <text>', 'why', 'Retired')
    .action((name: string, { reason }: { reason: string }) =>
      record(
        { kind: 'retire', name, reason, by: operator() },
        `${name} is retired. If the config lists it, remove it there, or the next run starts it afresh.`,
      ),
    );

  command
    .command('rename <name> <new-name>')
    .description('give a cluster another name, keeping its history and due dates')
    .action((name: string, to: string) =>
      record({ kind: 'rename', name, to, by: operator() }, `${name} is now ${to}. Use that name from now on.`),
    );
};
