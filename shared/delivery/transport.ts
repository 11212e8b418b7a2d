import pRetry from 'p-retry';
import { h } from 'preact';
import { render } from 'preact-render-to-string';
import type { MailConfig } from '../config/mail.ts';
import { InputError } from '../input/errors.ts';
import { type Message, SendError } from './message.ts';
import { compose } from './mime.ts';

export interface Transport {
  /** Sends one address its copy, or throws. */
  send(message: Message, to: string): Promise<void>;
}

/** The message with each stored attachment over a size replaced by its location. */
function withoutLargeAttachments(message: Message, bytes: number): Message {
  const tooLarge = message.attachments.filter((each) => each.location && each.bytes.length > bytes);
  if (tooLarge.length === 0) return message;
  const note = tooLarge.map(({ name, location }) => `${name} is too large to attach. It is at ${location}`).join('; ');
  const attachments = message.attachments.filter((each) => !tooLarge.includes(each));
  const underTitle = render(h('p', { style: 'margin:6px 0;font-weight:600' }, note));
  const html = message.html.replace(/<\/h1>|$/, (end) => end + underTitle);
  return { ...message, text: `${note}\n\n${message.text}`, html, attachments };
}

function isKind(error: unknown, kind: SendError['kind']): boolean {
  return error instanceof SendError && error.kind === kind;
}

/** SMTP if the config names a server, and otherwise SES. */
export async function transportFor(mail: MailConfig | undefined): Promise<Transport> {
  if (!mail)
    throw new InputError('To send mail, set mail.from and mail.compliance in the config. See docs/reports.md.');
  const post = mail.smtp
    ? (await import('./smtp.ts')).smtpPost(mail.smtp)
    : (await import('./ses.ts')).sesPost(mail.ses);
  const sendWithRetries = async (message: Message, to: string): Promise<void> => {
    const raw = await compose({ ...message, to: [to] }, mail.from);
    // The SES sandbox takes one message a second.
    await pRetry(() => post(raw, mail.from, to), {
      retries: 4,
      minTimeout: 1000,
      shouldRetry: ({ error }) => isKind(error, 'throttled'),
    });
  };
  return {
    async send(whole, to) {
      const message = withoutLargeAttachments(whole, mail.maxAttachmentMb * 1e6);
      await sendWithRetries(message, to).catch((error: unknown) => {
        const bare = withoutLargeAttachments(message, 0);
        if (!isKind(error, 'too-large') || bare === message) throw error;
        return sendWithRetries(bare, to);
      });
    },
  };
}
