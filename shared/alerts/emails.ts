import { capitalised, list, paragraph, under } from '../documents/blocks.ts';
import { type EmailContent, renderEmail } from '../documents/email.tsx';
import { table } from '../documents/table.ts';
import { joinPresent } from '../documents/text.ts';
import { formatTime } from '../input/dates.ts';
import { formatCount, formatList } from '../rbac/describe.ts';
import type { CaseRow } from '../records/report-cases.ts';
import { caseList, type Head, headBlocks } from '../report/emails.ts';
import { EXPIRY_COLUMNS, type ExpiringItem } from '../report/sections/cells.ts';

/** `forwarded`: the owner cannot be reached, so this goes to compliance. */
export function reminderEmail(
  owner: string,
  ended: ExpiringItem[],
  ending: ExpiringItem[],
  forwarded: boolean,
): EmailContent {
  const soonest = ending[0]?.daysLeft ?? 0;
  const when = soonest === 0 ? 'today' : `in ${formatCount(soonest, 'day')}`;
  const counts = [
    ended.length > 0 && `${ended.length} expired`,
    ending.length > 0 && `${ending.length} expiring${ending.length > 1 ? ', the first' : ''} ${when}`,
  ];
  const subject = `Kubernetes exceptions and temporary access of ${owner}: ${joinPresent(counts, ', ')}`;
  return renderEmail(subject, `Expiring access, for ${owner}`, [
    forwarded &&
      paragraph(`This comes to you because ${owner} has no address, or has left. Please find an owner.`, 'high'),
    under('Expired', table(ended, EXPIRY_COLUMNS)),
    under('About to expire', table(ending, EXPIRY_COLUMNS)),
    'Once an exception has expired, what it covered is to be fixed at once. Remove the access and the entry, or have it ' +
      'approved again: "rbac-ledger exceptions renew" drafts the renewal. A temporary grant stays until its binding is deleted.',
  ]);
}

/** What one run has to tell at once. */
export interface Alert {
  head: Head;
  at: string;
  timeZone: string;
  /** It is sent with a later run than its own. */
  late: boolean;
  newCritical: CaseRow[];
  /** New critical cases that the later run shows resolved. They are not among `newCritical`. */
  gone: CaseRow[];
  /** The clusters that were read for the first time, and their open cases. */
  baseline: { clusters: string[]; fixNow: CaseRow[]; open: number };
  /** The clusters that cannot be vouched for, and why. */
  doubts: { cluster: string; why: string }[];
  problems: string[];
}

export function alertEmail({
  head,
  at,
  timeZone,
  late,
  newCritical,
  gone,
  baseline,
  doubts,
  problems,
}: Alert): EmailContent {
  const rest = 'the output of rbac-ledger findings';
  const critical = newCritical.length + gone.length;
  const news = [
    critical > 0 &&
      `${formatCount(critical, 'new critical case')}${gone.length > 0 ? ` (${gone.length} since gone)` : ''}`,
    doubts.length > 0 &&
      `cannot vouch for ${formatList(
        doubts.map(({ cluster }) => cluster),
        3,
      )}`,
    problems.length > 0 && 'a policy file is unreadable',
    baseline.clusters.length > 0 && `baseline of ${formatList(baseline.clusters, 3)}`,
  ]
    .filter(Boolean)
    .join('; ');
  const first = `The first snapshot of ${formatList(baseline.clusters, 10)} shows ${formatCount(baseline.open, 'open case')}, ${baseline.fixNow.length} to fix now. From now on, only new critical cases are announced.`;
  return renderEmail(`Kubernetes access: ${news}`, 'Kubernetes access alert', [
    paragraph(
      `Run ${head.seq}, ${formatTime(at, timeZone)}.${late ? ' This alert is late, and tells what that run found.' : ''}`,
      'muted',
    ),
    {
      kind: 'verdict',
      text: `${capitalised(news)}.`,
      tone: critical + doubts.length > 0 ? 'critical' : 'muted',
    },
    under('New critical cases', caseList(newCritical, rest)),
    under('Gone since', caseList(gone, 'the output of rbac-ledger history', 'gone')),
    under('Not covered', list([...doubts.map(({ why }) => why), ...problems])),
    baseline.clusters.length > 0 && under('First snapshot', first, caseList(baseline.fixNow, rest)),
    headBlocks(head),
  ]);
}
