import { reminderMessages } from '../../shared/alerts/reminders.ts';
import { openView } from '../../shared/timeline/view.ts';
import { config, ledger, todaysPolicy } from '../deployed.ts';
import { send } from '../send.ts';
import { count, step } from '../step.ts';

export const handler = step(async () => {
  const now = new Date();
  count('ReminderRuns', 1);
  // Before the first snapshot there is nothing to remind of, and the alarm on missed runs says so.
  if (!(await ledger.head())) return;
  const view = await openView(ledger, { now, policy: () => todaysPolicy(now) });
  await send(await reminderMessages(view, config.mail));
});
