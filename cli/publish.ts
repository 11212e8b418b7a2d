import type { Command } from 'commander';
import { type Delivery, deliver } from '../shared/delivery/deliver.ts';
import type { Message } from '../shared/delivery/message.ts';
import { writeEml } from '../shared/delivery/mime.ts';
import { namesInOutFolder } from '../shared/delivery/out-folder.ts';
import { transportFor } from '../shared/delivery/transport.ts';
import { formatCount } from '../shared/rbac/describe.ts';
import { describeActivity, reportTitle } from '../shared/report/sections/summary.ts';
import { type MadeReport, writeReport } from '../shared/report/store.ts';
import { wrapText } from './table.ts';
import { EXIT, type Lines } from './terminal.ts';
import type { Workspace } from './workspace.ts';

export interface PublishOptions {
  out: string;
  send?: boolean;
}

export function withPublishing(command: Command): Command {
  return command
    .option('--out <dir>', 'where to write the files', 'reports')
    .option('--send', 'send the mail, rather than write it as .eml files');
}

interface Published {
  paths: { pdf: string | null; csv: string[]; eml: string[] };
  deliveries: Delivery[];
}

/** Writes a report's files, then sends the messages or writes them too. */
export type Publish = (messages: Message[], made?: MadeReport) => Promise<Published>;

/** Open it before the work, so that missing mail settings or a bad folder stop a command before it records anything. */
export async function openPublisher(
  { terminal, config, ledger }: Workspace,
  { out, send }: PublishOptions,
): Promise<Publish> {
  const transport = send ? await transportFor(config.mail) : null;
  await namesInOutFolder(out);
  return async (messages, made) => {
    const files = made ? await writeReport(made, out) : { pdf: null, csv: [] };
    if (!transport) {
      const eml = await writeEml(messages, out, config.mail?.from, terminal.now());
      return { paths: { ...files, eml }, deliveries: [] };
    }
    terminal.progress('Sending mail');
    const deliveries = await deliver(ledger, messages, transport, terminal.now);
    for (const { subject, to, reason } of deliveries.filter(({ status }) => status === 'failed')) {
      terminal.note(`error: "${subject}" was not sent to ${to}: ${reason}`);
      terminal.exitCode ||= EXIT.usage;
    }
    return { paths: { ...files, eml: [] }, deliveries };
  };
}

export function mailLine({ paths, deliveries }: Published): Lines {
  const count = (status: Delivery['status']): number => deliveries.filter((each) => each.status === status).length;
  const again = count('failed') > 0 ? `, ${count('failed')} failed (run this again to send only those)` : '';
  if (deliveries.length > 0) return `Mail: ${count('sent')} sent, ${count('already-sent')} sent before${again}.`;
  const several = paths.eml.length > 1 ? `${formatCount(paths.eml.length, '.eml file')}, such as ` : '';
  return paths.eml.length > 0 && `Mail: ${several}${paths.eml[0]}. Nothing was sent; --send sends it.`;
}

export function reportLines({ report, entry }: MadeReport, published: Published): Lines {
  return [
    reportTitle(report),
    wrapText(report.verdict.text, 2),
    wrapText(describeActivity(report), 2),
    entry && `Stored as entry ${entry.seq}. Head: ${entry.hash}`,
    `PDF: ${published.paths.pdf}`,
    `CSV: ${formatCount(published.paths.csv.length, 'file')} beside it`,
    mailLine(published),
  ];
}
