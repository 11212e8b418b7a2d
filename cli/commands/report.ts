import { recordedPolicy } from '../../shared/records/fleet.ts';
import { reportMessages } from '../../shared/report/messages.ts';
import { periodReport } from '../../shared/report/period.ts';
import { type Define, withExamples } from '../options.ts';
import { openPublisher, type PublishOptions, reportLines, withPublishing } from '../publish.ts';

export const define: Define = (command, terminal, open) =>
  withExamples(
    withPublishing(
      command.requiredOption('--period <period>', 'a month, such as 2026-12, or a quarter, such as 2026-Q4'),
    ),
    'report --period 2026-12',
    'report --period 2026-Q4 --out audit --send',
  )
    .option('--json', "print the report's model and the paths written, as JSON")
    .action(async (options: PublishOptions & { period: string }) => {
      const workspace = await open();
      const { ledger, config } = workspace;
      const publish = await openPublisher(workspace, options);

      terminal.progress(`Reporting on ${options.period}`);
      const made = await periodReport(ledger, options.period, { now: terminal.now(), policy: workspace.policy });
      if (made.entry && command.optsWithGlobals().exceptions)
        terminal.note('A period that has ended is judged by the register on record, not --exceptions.');
      // Without mail settings nothing is sent, and the teams on record are the best guess for a preview.
      const { teams } = (config.mail ? null : await recordedPolicy(ledger)) ?? config;
      const published = await publish(reportMessages(made, { mail: config.mail, teams }), made);
      terminal.json({ ...made.report, entry: made.entry?.seq ?? null, ...published });
      terminal.print(reportLines(made, published));
    });
