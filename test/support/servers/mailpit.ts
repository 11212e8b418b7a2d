import { answers, findProgram, freePort, sandbox } from './process.ts';

export interface Mailpit {
  /** The base of its HTTP API. */
  endpoint: string;
  smtpUrl: string;
  smtpPort: number;
  /** Every message received, newest first, as it was sent. */
  messages(): Promise<string[]>;
  stop(): Promise<void>;
}

export async function startMailpit(): Promise<Mailpit> {
  const program = findProgram('mailpit');
  const box = sandbox('mailpit');
  const [httpPort, smtpPort] = [await freePort(), await freePort()];
  const endpoint = `http://127.0.0.1:${httpPort}`;
  const args = [
    `--listen=127.0.0.1:${httpPort}`,
    `--smtp=127.0.0.1:${smtpPort}`,
    '--database=mail.db',
    '--disable-version-check',
    '--smtp-disable-rdns',
    '--smtp-auth-accept-any',
    '--smtp-auth-allow-insecure',
  ];
  await box.start(program, args, answers(`${endpoint}/readyz`));

  async function messages(): Promise<string[]> {
    const list = (await (await fetch(`${endpoint}/api/v1/messages?limit=500`)).json()) as {
      messages: { ID: string }[];
    };
    return Promise.all(
      list.messages.map(async ({ ID }) => (await fetch(`${endpoint}/api/v1/message/${ID}/raw`)).text()),
    );
  }
  return { endpoint, smtpUrl: `smtp://127.0.0.1:${smtpPort}`, smtpPort, messages, stop: box.stop };
}
