import { alertMessages } from '../../shared/alerts/alert.ts';
import { reminderMessages } from '../../shared/alerts/reminders.ts';
import { monthSoFar } from '../../shared/report/period.ts';
import { type Define, withExamples } from '../options.ts';
import { printCoverage } from '../print-coverage.ts';
import { type OutputOptions, openPublisher, printPublished, withOutput } from '../publish.ts';
import { printTaken, type SourceOptions, takeSnapshot, withSources } from '../take-snapshot.ts';
import { openWorkspace } from '../workspace.ts';

export const define: Define = (command, terminal) =>
  withExamples(
    withOutput(withSources(command)).option('--json', 'print JSON'),
    'run                            the clusters in the config, or else the current context',
    'run --all-contexts --out audit',
    "run --send                     daily: also mails the run's alert and the reminders that are due",
  ).action(async (options: SourceOptions & OutputOptions & { json?: boolean }) => {
    const workspace = await openWorkspace(command, terminal);
    const { ledger, config } = workspace;
    const publisher = await openPublisher(workspace, options);
    const taken = await takeSnapshot(workspace, options);
    const { entry, view, changes } = taken;
    if (!options.json) {
      printTaken(workspace, taken);
      printCoverage(terminal, view, true);
      terminal.print('');
    }
    terminal.progress('Reporting on the month so far');
    const made = await monthSoFar(view);
    const messages = [
      ...(await alertMessages(ledger, entry, config.mail)),
      ...(await reminderMessages(view, config.mail)),
    ];
    const published = await publisher.publish(messages, made);
    if (!options.json) return printPublished(terminal, published, made);
    const { verdict, coverage } = made.report;
    terminal.json({ run: entry.seq, head: entry.hash, clusters: changes, coverage, verdict, ...published });
  });
