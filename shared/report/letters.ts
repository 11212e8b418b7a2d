import { timeOf } from '../input/dates.ts';
import { countOf, listOf } from '../rbac/describe.ts';
import { type Block, capitalised, list, paragraph, severityCell, tableOf, under } from './blocks.ts';
import { type Letter, letter } from './letter.tsx';
import type { CaseRow } from './model/cases.ts';
import type { OwnerSummary } from './model/owners.ts';
import type { Provenance, Report } from './model/report.ts';
import { describeRisks } from './model/verdict.ts';
import { describeSignOff } from './review-summary.ts';
import { exceptionLapse, grantLapse, holderCell, type Lapse, lapseTable } from './sections/cells.ts';
import { describeChangeRow } from './sections/changes.ts';
import {
  byCell,
  describeActivity,
  describeSpan,
  expiringHeading,
  expiringOf,
  standing,
  titleOf,
  trendChart,
} from './sections/summary.ts';

type Head = Provenance['head'];

const MOST_ROWS = 10;

function headBlocks({ seq, hash }: Head): Block[] {
  return [
    paragraph(
      `Keep this mail. It holds the ledger's head (entry ${seq}), which shows any later edit of the evidence:`,
      'muted',
    ),
    { kind: 'code', text: `rbac-ledger verify --head ${hash}` },
  ];
}

function caseList(rows: CaseRow[], rest: string): Block[] {
  return tableOf(rows, {
    columns: [
      ['Who, what and where', 75],
      ['Due', 25],
    ],
    row: (row) => [
      { text: Object.values(holderCell(row)).join(', '), note: `${describeRisks(row.checks)} (${row.place})` },
      { ...severityCell(row.severity), note: row.status === 'fix-now' ? 'now' : `by ${row.due}` },
    ],
    cap: [MOST_ROWS, rest],
  });
}

function recheckChanges({ changes, timeZone }: Report): Block[] {
  return tableOf(changes.rows, {
    columns: [
      ['Change', 24],
      ['Who and where', 76],
    ],
    row: (row) => [
      { text: capitalised(row.change), note: row.risk ? `${row.risk} risk` : undefined },
      { text: row.subject, note: `${row.role} (${row.place}) ${describeChangeRow(row, timeZone)}`.trim() },
    ],
    cap: [MOST_ROWS, "the report's CSV of changes"],
  });
}

function actionList({ actions }: Report): Block[] {
  return tableOf(actions, {
    columns: [
      ['Action', 75],
      ['By, and who', 25],
    ],
    row: ({ what, owner, by }) => [what, { ...byCell(by), note: owner }],
  });
}

/** Page one, for compliance. */
export function reportLetter(report: Report, head: Head): Letter {
  const title = titleOf(report);
  const { recheck, review, verdict, exceptions } = report;
  const lapses = [...expiringOf(report), ...exceptions.expired.map(exceptionLapse)];
  return letter(`${title}: ${recheck ? `${recheck.reason}: ` : ''}${verdict.brief}`, title, [
    paragraph(describeSpan(report), 'muted'),
    ...standing(report),
    ...trendChart(report),
    paragraph(`${describeActivity(report)}${review ? ` Access review: ${describeSignOff(review)}` : ''}`, 'muted'),
    ...(recheck ? under('What changed', recheckChanges(report)) : []),
    expiringHeading(report),
    ...lapseTable(
      lapses.map((lapse) => ({ ...lapse, note: '' })),
      'None.',
    ),
    ...under('What to do first', actionList(report)),
    ...headBlocks(head),
  ]);
}

/** One owner's share of a report. `sheet` is the name of the CSV that goes with it. */
export function ownerLetter(report: Report, share: OwnerSummary, sheet: string): Letter {
  const { owner, cases, exceptions } = share;
  const title = titleOf(report);
  const { fixNow, fixBy, notes } = cases;
  const counts = `${countOf(fixNow.length, 'case')} to fix now, ${fixBy.length} by a due date`;
  const lapsing = share.lapsing > 0 ? `, ${countOf(share.lapsing, 'exception')} expired or expiring` : '';
  const caveat = report.verdict.complete ? '' : ' Coverage was incomplete, so there may be more.';

  const listed = new Set(
    [...fixNow.slice(0, MOST_ROWS), ...fixBy.slice(0, MOST_ROWS)].flatMap(({ checks }) => checks.slice(0, 2)),
  );
  const fixes = report.checks.flatMap(({ id, title: risk, fix }) => (listed.has(id) ? `${risk}: ${fix}` : []));
  const valid = exceptions.filter(({ state }) => state !== 'invalid').map(exceptionLapse);
  const invalid = exceptions.flatMap(({ id, problems }) =>
    problems.length > 0 ? `${id}: ${problems.join('; ')}` : [],
  );
  const grants = report.temporary.flatMap((grant) => (grant.owner === owner ? grantLapse(grant, report.timeZone) : []));
  return letter(`${title}, for ${owner}: ${counts}${lapsing}`, `${title}, for ${owner}`, [
    paragraph(describeSpan(report), 'muted'),
    {
      kind: 'verdict',
      text: `You have ${counts}, and ${notes.length} of low severity.${caveat}`,
      tone: fixNow.length > 0 ? 'critical' : 'muted',
    },
    ...under('Fix now', caseList(fixNow, sheet)),
    ...under('Fix by a date', caseList(fixBy, sheet)),
    ...under('Your exceptions and temporary grants', lapseTable([...valid, ...grants])),
    ...under('Your invalid exceptions, which cover nothing', list(invalid)),
    ...under('How to fix them', list(fixes)),
  ]);
}

/** `forwarded`: the owner cannot be reached, so this goes to compliance. */
export function reminderLetter(owner: string, ended: Lapse[], ending: Lapse[], forwarded: boolean): Letter {
  const soonest = ending[0]?.daysLeft ?? 0;
  const when = soonest === 0 ? 'today' : `in ${countOf(soonest, 'day')}`;
  const counts = [
    ended.length > 0 && `${ended.length} expired`,
    ending.length > 0 && `${ending.length} expiring${ending.length > 1 ? ', the first' : ''} ${when}`,
  ];
  return letter(
    `Kubernetes exceptions and temporary access of ${owner}: ${counts.filter(Boolean).join(', ')}`,
    `Expiring access, for ${owner}`,
    [
      ...(forwarded
        ? [paragraph(`This comes to you because ${owner} has no address, or has left. Please find an owner.`, 'high')]
        : []),
      ...under('Expired', lapseTable(ended)),
      ...under('About to expire', lapseTable(ending)),
      paragraph(
        'Once an exception has expired, what it covered is to be fixed at once. Remove the access and the entry, or have it ' +
          'approved again: "rbac-ledger exceptions renew" drafts the renewal. A temporary grant stays until its binding is deleted.',
      ),
    ],
  );
}

/** What one run has to tell at once. */
export interface Alert {
  head: Head;
  at: string;
  timeZone: string;
  newCritical: CaseRow[];
  /** The clusters that were read for the first time, and their open cases. */
  baseline: { clusters: string[]; fixNow: CaseRow[]; open: number };
  /** The clusters that cannot be vouched for, and why. */
  doubts: { cluster: string; why: string }[];
  problems: string[];
}

export function alertLetter({ head, at, timeZone, newCritical, baseline, doubts, problems }: Alert): Letter {
  const rest = 'the output of rbac-ledger findings';
  const news = [
    newCritical.length > 0 && countOf(newCritical.length, 'new critical case'),
    doubts.length > 0 &&
      `cannot vouch for ${listOf(
        doubts.map(({ cluster }) => cluster),
        3,
      )}`,
    problems.length > 0 && 'a policy file is unreadable',
    baseline.clusters.length > 0 && `baseline of ${listOf(baseline.clusters, 3)}`,
  ]
    .filter(Boolean)
    .join('; ');
  const first = `${countOf(baseline.open, 'case is', 'cases are')} open in ${listOf(baseline.clusters, 10)}, ${baseline.fixNow.length} to fix now. From now on, only new critical cases are announced.`;
  return letter(`Kubernetes access: ${news}`, 'Kubernetes access alert', [
    paragraph(`Run ${head.seq}, ${timeOf(at, timeZone)}`, 'muted'),
    {
      kind: 'verdict',
      text: `${capitalised(news)}.`,
      tone: newCritical.length + doubts.length > 0 ? 'critical' : 'muted',
    },
    ...under('New critical cases', caseList(newCritical, rest)),
    ...under('Not covered', list([...doubts.map(({ why }) => why), ...problems])),
    ...(baseline.clusters.length > 0
      ? under('First snapshot', [paragraph(first), ...caseList(baseline.fixNow, rest)])
      : []),
    ...headBlocks(head),
  ]);
}
