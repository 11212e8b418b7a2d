import {
  type Block,
  type BlockColumn,
  figure,
  paragraph,
  section,
  severityCell,
  tableBlocks,
  under,
} from '../../documents/blocks.ts';
import { formatCount } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import { describeRisks } from '../model/cases.ts';
import { caseTable, csvName, holderCell, noneIn, placeCell } from './cells.ts';

export function fixNowSection(report: Report): Block[] {
  const none = noneIn(report, 'No case needs fixing now');
  return [
    section('What to fix now'),
    paragraph(
      'A case is to be fixed now when it is critical, past its due date, or its exception has expired. The worst come first. ' +
        '"What each risk means" says how to fix each.',
    ),
    ...caseTable(report, report.cases.fixNow, { most: 60, ending: 'Due', none }),
  ];
}

function lowCases(report: Report): Block[] {
  const { notes } = report.cases;
  if (report.type === 'quarter')
    return under('Low severity, with no due date', caseTable(report, notes, { most: 15, ending: 'First seen' }));
  const count = formatCount(notes.length, 'low-severity case has', 'low-severity cases have');
  return notes.length > 0 ? [paragraph(`${count} no due date: see ${csvName(report, 'cases')}.`, 'muted')] : [];
}

export function fixBySection(report: Report): Block[] {
  const none = noneIn(report, 'No case is waiting for its due date');
  return [
    section('What to fix by when'),
    paragraph(
      'High and medium cases fall due a set number of days after they were first seen. The soonest come first.',
    ),
    ...caseTable(report, report.cases.fixBy, { most: 40, ending: 'Due', none }),
    ...lowCases(report),
  ];
}

function describeResolution({ cases: { speed, resolved, closedOtherwise } }: Report): string {
  const partly = resolved.length - (speed?.cases ?? 0);
  const { superseded, policy, retired } = closedOtherwise;
  const otherwise = [
    superseded > 0 && `${superseded} replaced by a worse finding`,
    policy > 0 && `${policy} by a change of policy`,
    retired > 0 && `${retired} with a retired cluster`,
  ].filter(Boolean);
  const were = (count: number): string => formatCount(count, 'case was', 'cases were');
  return [
    speed
      ? `${were(speed.cases)} resolved, in a median of ${formatCount(speed.medianDays, 'day')} and at most ${speed.longestDays}.`
      : 'No case was wholly resolved.',
    partly > 0 && `${were(partly)} resolved in part.`,
    'A finding counts as resolved only when a later snapshot shows it gone.',
    otherwise.length > 0 && `Closed without a fix, and not counted here: ${otherwise.join(', ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export function resolvedSection(report: Report): Block[] {
  return [
    section('What was resolved'),
    paragraph(describeResolution(report)),
    ...tableBlocks(report.cases.resolved, {
      columns: [
        ['Severity', 38],
        ['Who, and in which role', 150],
        ['Risk', 115],
        ['Where', 100],
        ['Gone by', 52],
        ['Days', 24, 'numeric'],
      ],
      row: (row) => [
        severityCell(row.severity),
        holderCell(row),
        describeRisks(row.checks),
        placeCell(row),
        { text: row.resolved, note: row.partly ? 'in part' : undefined },
        row.days,
      ],
      cap: [25, csvName(report, 'cases')],
    }),
  ];
}

export function ownersSection(report: Report): Block[] {
  const counts = ['Fix now', 'Fix by', 'Low', 'Excepted', 'Resolved', 'Lapsing'];
  return [
    section('Who owns what'),
    paragraph(
      'Cases by owner. One that spans several owners counts for each, and "unowned" is what no team claims. ' +
        '"Lapsing" counts exceptions that have expired or are about to.',
    ),
    ...tableBlocks(report.owners, {
      columns: [['Owner', 36], ...counts.map((title): BlockColumn => [title, 11, 'numeric'])],
      row: ({ owner, cases, lapsing }) => [
        owner,
        ...[cases.fixNow, cases.fixBy, cases.notes, cases.excepted].map(({ length }) => length),
        cases.speed?.cases ?? 0,
        lapsing,
      ],
      none: noneIn(report, 'Nobody has a case or an exception'),
      cap: [40, csvName(report, 'owners')],
    }),
  ];
}

export function checksSection({ checks }: Report): Block[] {
  if (checks.length === 0) return [];
  return [
    section('What each risk means'),
    paragraph(
      'Each check with an open or excepted case. A risk that is confined to one namespace is usually a step less severe.',
    ),
    ...tableBlocks(checks, {
      columns: [
        ['Risk', 122],
        ['What can go wrong', 155],
        ['How to fix it', 155],
        ['Cases', 58, 'numeric'],
      ],
      row: ({ id, title, severity, cis, consequence, fix, open, excepted }) => [
        { text: title, bold: true, note: [id, severity, cis && `CIS ${cis}`].filter(Boolean).join(', ') },
        consequence,
        fix,
        { text: `${figure(open)} open`, note: excepted > 0 ? `${figure(excepted)} excepted` : undefined },
      ],
    }),
  ];
}
