import { reminderMessages } from '../../shared/alerts/reminders.ts';
import { type Define, withExamples } from '../options.ts';
import { noteCoverageWarnings } from '../print-coverage.ts';
import { type OutputOptions, openPublisher, printPublished, withOutput } from '../publish.ts';
import { openWorkspace } from '../workspace.ts';

export const define: Define = (command, terminal) =>
  withExamples(withOutput(command), 'remind', 'remind --send')
    .option('--json', 'print JSON')
    .action(async (options: OutputOptions & { json?: boolean }) => {
      const workspace = await openWorkspace(command, terminal);
      const publisher = await openPublisher(workspace, options);
      const view = await workspace.view({});
      const messages = await reminderMessages(view, workspace.config.mail);
      const published = await publisher.publish(messages);
      const reminders = messages.map(({ id, to, subject }) => ({ id, to, subject }));
      if (options.json) return terminal.json({ reminders, ...published, coverage: view.coverage });
      noteCoverageWarnings(terminal, view);
      terminal.print(reminders.length > 0 ? reminders.map(({ subject }) => subject) : 'No reminder is due.');
      printPublished(terminal, published);
    });
