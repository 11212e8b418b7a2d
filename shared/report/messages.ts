import type { MailConfig } from '../config/mail.ts';
import type { Message } from '../delivery/message.ts';
import { ownerAddresses, type Team } from '../governance/owners.ts';
import { toCsv } from '../tables/csv.ts';
import { CASE_COLUMNS, listedCases } from './csv/columns.ts';
import { ownerEmail, reportEmail } from './emails.ts';
import { openCases } from './model/cases.ts';
import { fileStem, type MadeReport } from './store.ts';

/** Who gets mail. It is today's config that says, whichever period is reported. */
export interface Recipients {
  mail?: Pick<MailConfig, 'compliance'>;
  teams: Team[];
}

/** Page one and the PDF for compliance, and for each owner their own share. A recheck goes to compliance alone. */
export function reportMessages({ report, entry, files }: MadeReport, { mail, teams }: Recipients): Message[] {
  const stem = fileStem(report);
  // A period that is still open has a new report after each run.
  const id = (report.soFar ? `${stem}-run-${report.provenance.head.seq}` : stem).toLowerCase();
  const since = entry?.recordedAt ?? report.start;
  const compliance: Message = {
    id: `${id}-compliance`,
    to: mail?.compliance ?? [],
    ...reportEmail(report, entry ?? report.provenance.head),
    attachments: files.slice(0, 1),
    since,
  };
  const owners = (report.recheck ? [] : report.owners).flatMap((share): Message[] => {
    const to = ownerAddresses(teams, share.owner);
    if (to.length === 0 || openCases(share.cases).length + share.exceptions.length === 0) return [];
    const name = `${stem}-your-cases.csv`;
    const rows = listedCases(share.cases);
    const attachments = rows.length > 0 ? [{ name, bytes: Buffer.from(toCsv(CASE_COLUMNS, rows)) }] : [];
    return [{ id: `${id}-owner-${share.owner}`, to, ...ownerEmail(report, share, name), attachments, since }];
  });
  return [compliance, ...owners];
}
