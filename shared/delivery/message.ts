import type { EmailContent } from '../documents/email.tsx';

interface Attachment {
  /** A file name, whose extension gives its type. */
  name: string;
  bytes: Uint8Array;
  /** Where it is kept in the store. Only an attachment that has one may be left off for its size. */
  location?: string;
}

export interface Message extends EmailContent {
  /** A message with this id is sent to each address once, however often it is delivered. It also names the .eml file. */
  id: string;
  /** From the config or the register, never from a cluster. Each address is sent its own copy. */
  to: string[];

  attachments: Attachment[];
  /** It cannot have been sent before this instant. Without it, the whole ledger is searched for an earlier delivery. */
  since?: string;
  /** The keys of the reminders in it, which count as sent once it is. */
  covers?: string[];
}

/** A message was not accepted, or it is not known whether it was. */
export class SendError extends Error {
  override readonly name = 'SendError';
  /** `throttled`: the server asks for a later try. `too-large`: it may take the message without its attachments. */
  readonly kind: 'throttled' | 'too-large' | 'failed';

  constructor(kind: SendError['kind'], message: string, cause: unknown) {
    super(message, { cause });
    this.kind = kind;
  }
}

/** Hands one finished message to a server, once. */
export type Post = (raw: Buffer, from: string, to: string) => Promise<void>;
