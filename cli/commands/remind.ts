import { reminderMessages } from '../../shared/alerts/reminders.ts';
import { type Define, withExamples } from '../options.ts';
import { noteCoverageWarnings } from '../print-coverage.ts';
import { mailLine, openPublisher, type PublishOptions, withPublishing } from '../publish.ts';

export const define: Define = (command, terminal, open) =>
  withExamples(withPublishing(command), 'remind', 'remind --send')
    .option('--json', 'print JSON')
    .action(async (options: PublishOptions) => {
      const workspace = await open();
      const publish = await openPublisher(workspace, options);
      const view = await workspace.view({});
      const messages = await reminderMessages(view, workspace.config.mail);
      const published = await publish(messages);
      const reminders = messages.map(({ id, to, subject }) => ({ id, to, subject }));
      if (terminal.wantsJson) return terminal.json({ reminders, ...published, coverage: view.coverage });
      noteCoverageWarnings(terminal, view);
      terminal.print(reminders.length > 0 ? reminders.map(({ subject }) => subject) : 'No reminder is due.');
      terminal.print(mailLine(published));
    });
