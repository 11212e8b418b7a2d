import { createWriteStream } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { MailConfig } from '../config/mail.ts';
import { writeEml } from '../delivery/mime.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Report } from '../records/report.ts';
import { reportMessages } from './messages.ts';
import { type Clock, periodReport } from './period.ts';
import { type MadeReport, openReportFile } from './store.ts';

export async function writeReport({ files }: MadeReport, dir: string): Promise<{ pdf: string; csv: string[] }> {
  await mkdir(dir, { recursive: true });
  for (const file of files) await pipeline(openReportFile(file), createWriteStream(join(dir, file.name)));
  const [pdf = '', ...csv] = files.map(({ name }) => join(dir, name));
  return { pdf, csv };
}

/** Makes a period's report, and writes its PDF, CSVs and unsent mail to a folder. */
export async function writePeriodReport(
  ledger: Ledger,
  name: string,
  dir: string,
  { mail, ...clock }: Clock & { mail?: MailConfig },
): Promise<{ report: Report; pdf: string; csv: string[]; eml: string[] }> {
  const made = await periodReport(ledger, name, clock);
  const messages = reportMessages(made, { mail, teams: (await clock.policy()).teams });
  const eml = await writeEml(messages, dir, mail?.from, clock.now);
  return { report: made.report, ...(await writeReport(made, dir)), eml };
}
