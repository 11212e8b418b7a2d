import { randomUUID } from 'node:crypto';
import { Option } from 'commander';
import { nameAt, startJob, workflowArn } from '../../lambdas/jobs.ts';
import { followUps, LONGEST_FOLLOW_UP } from '../../shared/config/aws.ts';
import { formatTime } from '../../shared/input/dates.ts';
import { InputError } from '../../shared/input/errors.ts';
import { pendingFollowUps, type RecheckRequest, takeFollowUp } from '../../shared/recheck/recheck.ts';
import type { Since } from '../../shared/records/events.ts';
import { configuredTargets, selectTargets } from '../../shared/run/targets.ts';
import { checkRunNumber } from '../../shared/timeline/view.ts';
import { operator } from '../operator.ts';
import { type Define, repeated, withExamples } from '../options.ts';
import { type OutputOptions, openPublisher, withOutput } from '../publish.ts';
import { runRecheck } from '../run-recheck.ts';
import { type SourceOptions, withSources } from '../take-snapshot.ts';
import { EXIT } from '../terminal.ts';
import { openWorkspace, type Workspace } from '../workspace.ts';

interface Options extends SourceOptions, OutputOptions {
  reason?: string;
  since?: string;
  followUp?: string[];
  due?: boolean;
  aws?: boolean;
  json?: boolean;
}

const LOCAL_ONLY = 'kubeconfig context allContexts from namespace takenAt allowMissingKinds timeout out'.split(' ');

async function sinceOf({ terminal, ledger, when }: Workspace, text: string): Promise<Since> {
  const start = await when(text, 'start');
  if ('time' in start) {
    if (start.time > terminal.now()) throw new InputError(`--since ${text} is in the future.`);
    return { time: start.time.toISOString() };
  }
  checkRunNumber(start.run, (await ledger.head())?.seq ?? 0);
  return start;
}

/** All is checked before a cluster is read, so that a slip records nothing. */
async function requestOf(workspace: Workspace, options: Options): Promise<RecheckRequest> {
  const { since, followUp = [], cluster: clusters = [] } = options;
  const reason = options.reason?.trim();
  if (!reason) throw new InputError('Say why with --reason. It goes in the ledger and heads the report.');
  if (!followUps.safeParse(followUp).success)
    throw new InputError(
      `--follow-up takes a length of time such as 12h or 7d, at most ${LONGEST_FOLLOW_UP}, up to 10 times.`,
    );
  return { reason, since: since ? await sinceOf(workspace, since) : undefined, clusters, followUps: followUp };
}

async function startInStack({ terminal, config }: Workspace, request: RecheckRequest, json?: boolean): Promise<void> {
  const { aws } = config;
  if (!aws) throw new InputError('--aws needs the config that the stack was deployed with. Pass it with --config.');
  // Only the stack knows what discovery finds. Any other slip is caught here, where someone is watching.
  if (config.discover.length === 0) selectTargets(configuredTargets(config), request.clusters);
  const name = `${nameAt('recheck', terminal.now().toISOString())}-${randomUUID().slice(0, 8)}`;
  const later = request.followUps.length > 0 ? request.followUps : aws.rechecks.followUps;
  await startJob(aws, name, { job: 'recheck', by: operator(), ...request, followUps: later });
  const execution = `${workflowArn(aws).replace(':stateMachine:', ':execution:')}:${name}`;
  if (json) return terminal.json({ execution, followUps: later });
  terminal.print(
    `Started ${execution}`,
    `The stack mails the report when it has read the clusters${later.length > 0 ? `, and checks again after ${later.join(' and ')}` : ''}.`,
  );
}

async function runDue(workspace: Workspace, options: Options): Promise<void> {
  const { terminal, ledger, config } = workspace;
  const publisher = await openPublisher(workspace, options);
  const pending = await pendingFollowUps(ledger, terminal.now());
  const due = pending.filter((followUp) => followUp.due <= terminal.now().toISOString());
  const waiting = pending.filter((followUp) => !due.includes(followUp));
  const rechecks: object[] = [];
  const dropped: object[] = [];
  for (const followUp of due) {
    try {
      const request = await takeFollowUp(ledger, followUp, operator(), terminal.now());
      const reason = `The follow-up of run ${followUp.of} has nothing left to check: its clusters are retired.`;
      if (request) rechecks.push(await runRecheck(workspace, publisher, options, { id: followUp.id, ...request }));
      else if (options.json) dropped.push({ ...followUp, reason });
      else terminal.print(reason);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      terminal.note(`error: the follow-up of run ${followUp.of} stays due. ${error.message}`);
      terminal.exitCode = EXIT.usage;
    }
  }
  if (options.json) return terminal.json({ rechecks, dropped, waiting });
  if (due.length === 0) terminal.print('No follow-up is due.');
  for (const { of, due } of waiting) terminal.print(`Run ${of} is followed up at ${formatTime(due, config.timeZone)}.`);
}

export const define: Define = (command, terminal) =>
  withExamples(
    withOutput(withSources(command)),
    'recheck --reason "INC-204: leaked CI token" --since 2026-11-10',
    'recheck --reason INC-204 --cluster "prod-*" --follow-up 1d --follow-up 7d --aws',
    'recheck --due --send           from cron: the follow-ups whose time has come',
  )
    .option('--reason <text>', 'why; it goes in the ledger and heads the report')
    .option('--since <when>', 'compare with the snapshots in force then (default: the last ones)')
    .option('--follow-up <span>', 'check again after this long, such as 7d; may be repeated', repeated)
    .addOption(new Option('--aws', 'start it in the deployed stack, which mails the report').conflicts(LOCAL_ONLY))
    .addOption(
      new Option('--due', 'run the follow-ups that are due').conflicts([
        'reason',
        'since',
        'followUp',
        'cluster',
        'aws',
      ]),
    )
    .option('--json', 'print JSON')
    .action(async (options: Options) => {
      const workspace = await openWorkspace(command, terminal);
      if (options.due) return runDue(workspace, options);
      const request = await requestOf(workspace, options);
      if (options.aws) return startInStack(workspace, request, options.json);
      const result = await runRecheck(workspace, await openPublisher(workspace, options), options, {
        id: randomUUID(),
        ...request,
      });
      if (options.json) terminal.json(result);
    });
