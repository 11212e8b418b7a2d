import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import Papa from 'papaparse';
import PostalMime from 'postal-mime';
import { extractText } from 'unpdf';
import { onTestFinished } from 'vitest';
import { directoryStore } from '../../shared/ledger/directory-store.ts';
import { openLedger } from '../../shared/ledger/ledger.ts';

export const ledgerOf = (project) => openLedger(directoryStore(project.store));

export const reportOn = (project, period, ...args) =>
  project.json('report', '--period', period, '--out', join(project.dir, 'out'), ...args);

/** Each page's text, on one line. */
export async function pagesOf(pdf: string | ArrayBuffer | Uint8Array) {
  const { text } = await extractText(new Uint8Array(typeof pdf === 'string' ? readFileSync(pdf) : pdf));
  return text.map((page) => page.replace(/\s+/g, ' '));
}

export function rowsOf({ paths }, sheet) {
  const path = paths.csv.find((each) => each === paths.pdf.replace(/\.pdf$/, `-${sheet}.csv`));
  return Papa.parse(readFileSync(path, 'utf8'), { header: true, skipEmptyLines: true }).data;
}

export const mailsOf = ({ paths }) => Promise.all(paths.eml.map((path) => PostalMime.parse(readFileSync(path))));

/** An entry of the register that lets one user be cluster-admin. */
export function exception(id, user, expires, more = {}) {
  const terms = { owner: 'ops@example.com', approver: 'ciso@example.com', approved: '2026-10-01', reason: 'On call' };
  return { id, cluster: '*', subject: `user:${user}`, checks: ['cluster-admin'], ...terms, expires, ...more };
}

/** An SMTP server on loopback. `refuse(to, size)` may give the reply that turns a message down. */
export async function startSmtp() {
  const smtp = { port: 0, received: [], attempts: 0, refuse: (_to, _size) => undefined };
  const server = createServer(async (socket) => {
    const reply = (line) => socket.write(`${line}\r\n`);
    let [to, lines] = ['', null];
    socket.on('error', () => socket.destroy());
    reply('220 test');
    for await (const line of createInterface(socket)) {
      if (lines && line !== '.') lines.push(line.replace(/^\./, ''));
      else if (lines) {
        const raw = lines.join('\r\n');
        const refusal = smtp.refuse(to, raw.length);
        smtp.attempts++;
        if (!refusal) smtp.received.push({ ...(await PostalMime.parse(raw)), to });
        reply(refusal ?? '250 queued');
        lines = null;
      } else {
        to = /^RCPT TO:<(.*)>/.exec(line)?.[1] ?? to;
        if (line === 'DATA') lines = [];
        reply({ DATA: '354 go on', STARTTLS: '502 not here' }[line] ?? '250 ok');
      }
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  smtp.port = server.address().port;
  return smtp;
}

export const mailConfig = ({ port }, more = {}) => ({
  from: 'ledger@example.com',
  compliance: ['audit@example.com'],
  smtp: { host: '127.0.0.1', port },
  ...more,
});
