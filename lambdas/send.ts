import { deliver } from '../shared/delivery/deliver.ts';
import type { Message } from '../shared/delivery/message.ts';
import { transportFor } from '../shared/delivery/transport.ts';
import { config, ledger } from './deployed.ts';
import { ownConfigurationSet } from './layout.ts';
import { count, raise } from './step.ts';

/** The workflow retries errors of this name for an hour. A retry sends only the messages that have not gone yet. */
class DeliveryError extends Error {
  override readonly name = 'DeliveryError';
}

export async function send(messages: Message[]): Promise<void> {
  const ses = { configurationSet: ownConfigurationSet(config), ...config.mail.ses };
  const deliveries = await deliver(ledger, messages, await transportFor({ ...config.mail, ses }), () => new Date());
  const failures = deliveries.flatMap(({ status, subject, to, reason }) =>
    status === 'failed' ? `"${subject}" did not go to ${to}: ${reason}` : [],
  );
  count('MessagesSent', deliveries.filter(({ status }) => status === 'sent').length);
  raise('DeliveriesFailed', failures);
  if (failures.length > 0) throw new DeliveryError(failures[0]);
}
