import { SESv2Client, SESv2ServiceException, SendEmailCommand } from '@aws-sdk/client-sesv2';
import type { MailConfig } from '../config/mail.ts';
import { errorMessage } from '../input/errors.ts';
import { type Post, SendError } from './message.ts';

const THROTTLED = /^(TooManyRequests|LimitExceeded|Throttling)/;

function errorKind(error: unknown): SendError['kind'] {
  if (!(error instanceof SESv2ServiceException)) return 'failed';
  const status = error.$metadata.httpStatusCode;
  if (THROTTLED.test(error.name) || status === 429 || status === 503) return 'throttled';
  return status === 413 ? 'too-large' : 'failed';
}

export function sesPost({ region, configurationSet }: MailConfig['ses'] = {}): Post {
  // SES has no idempotency token, so a retry inside the SDK would be a second send that the ledger never hears of.
  const client = new SESv2Client({
    region,
    maxAttempts: 1,
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 60_000 },
  });
  return async (raw, from, to) => {
    const command = new SendEmailCommand({
      FromEmailAddress: from,
      Destination: { ToAddresses: [to] },
      Content: { Raw: { Data: raw } },
      ConfigurationSetName: configurationSet,
    });
    await client.send(command).catch((error: unknown) => {
      throw new SendError(errorKind(error), `SES: ${errorMessage(error)}`, error);
    });
  };
}
