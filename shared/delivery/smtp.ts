import { createTransport, type NodemailerError } from 'nodemailer';
import type { MailConfig } from '../config/mail.ts';
import { InputError } from '../input/errors.ts';
import { type Post, SendError } from './message.ts';

type SmtpSettings = NonNullable<MailConfig['smtp']>;

const PASSWORD = 'RBAC_LEDGER_SMTP_PASSWORD';

/** A report is a map of the fleet's weak points, so it leaves this machine unencrypted only if the config says so. */
function defaultTls(host: string, port: number): SmtpSettings['tls'] {
  if (port === 465) return 'implicit';
  return ['localhost', '127.0.0.1', '::1'].includes(host) ? 'none' : 'starttls';
}

function errorKind({ responseCode = 0, code, message }: NodemailerError): SendError['kind'] {
  if (responseCode === 552 || (code === 'EMESSAGE' && /size/i.test(message))) return 'too-large';
  return responseCode >= 400 && responseCode < 500 ? 'throttled' : 'failed';
}

export function smtpPost({ host, port, user, tls = defaultTls(host, port) }: SmtpSettings): Post {
  const pass = process.env[PASSWORD];
  if (user && !pass) throw new InputError(`mail.smtp names a user. Put its password in the variable ${PASSWORD}.`);
  const server = createTransport({
    host,
    port,
    secure: tls === 'implicit',
    requireTLS: tls === 'starttls',
    ignoreTLS: tls === 'none',
    auth: user ? { user, pass } : undefined,
    connectionTimeout: 10_000,
    greetingTimeout: 15_000,
    socketTimeout: 60_000,
  });
  return async (raw, from, to) => {
    await server
      .sendMail({ envelope: { from, to: [{ name: '', address: to }] }, raw })
      .catch((error: NodemailerError) => {
        throw new SendError(errorKind(error), `${host}:${port}: ${error.message}`, error);
      });
  };
}
