import { checkInfo } from '../shared/checks/catalogue.ts';
import { type Case, rankedChecks } from '../shared/governance/cases.ts';
import { UNOWNED } from '../shared/governance/owners.ts';
import type { Status } from '../shared/governance/triage.ts';
import { toDay } from '../shared/input/dates.ts';
import { describePlace, describeVia, type FindingRecord } from '../shared/queries/finding-record.ts';
import { describeRules, describeScope, formatCount, formatList, joinPresent } from '../shared/rbac/describe.ts';
import { wrapText } from './table.ts';
import { type Lines, layOut } from './terminal.ts';

const HEADINGS: Record<Status, string> = {
  'fix-now': 'FIX NOW',
  'fix-by': 'FIX BY A DATE',
  note: 'NOTES',
  excepted: 'EXCEPTED',
  standard: 'STANDARD',
  stock: 'STOCK',
};
const MARGIN = 10;

/** A severity in the margin, and paragraphs beside it. */
function block(severity: string, paragraphs: (string | false)[]): Lines {
  return (width) => {
    const beside = paragraphs.map((text) => text && wrapText(text, MARGIN));
    const [first = '', ...rest] = layOut(beside, width);
    return [severity.padEnd(MARGIN) + first.slice(MARGIN), rest];
  };
}

function caseLines(each: Case): Lines {
  const { exception, lapse, finding, due } = each.worst;
  const facts = [
    formatList(rankedChecks(each), 3),
    describePlace(each),
    formatList([...each.owners].map((owner) => owner ?? UNOWNED).sort(), 3),
    due && !finding.closed && lapse !== 'expired' && `${each.status === 'fix-now' ? 'was due' : 'due'} ${each.due}`,
    exception && `${exception.id} ${lapse === 'widened' ? 'outgrown' : `${lapse ?? 'until'} ${exception.expires}`}`,
  ];
  return block(each.severity, [`${each.subject} as ${each.role}`, joinPresent(facts, ' · ')]);
}

/** Ranked cases under their statuses. Those past `most` are counted, not listed. */
export function caseListing(cases: Case[], most: number): Lines {
  const shown = new Set(cases.slice(0, most));
  const groups = Map.groupBy(cases, ({ worst, status }) =>
    worst.finding.closed ? `CLOSED (${worst.finding.closed.how})` : HEADINGS[status],
  );
  return [...groups].map(([heading, all]) => {
    const listed = all.filter((each) => shown.has(each));
    const hidden = all.length - listed.length;
    const more = hidden > 0 && `${' '.repeat(MARGIN)}${hidden} not shown. Narrow the filters, or raise --limit.`;
    return [`${heading}: ${formatCount(all.length, 'case')}`, listed.map(caseLines), more, ''];
  });
}

export function findingLines(record: FindingRecord, zone: string): Lines {
  const { id, check, severity, status, state, cluster, subject, namespace, owner, via, rules, detail, fix, cis, due } =
    record;
  const { title, consequence } = checkInfo(check);
  const facts = [
    !record.closedAt && status,
    !record.closedAt && due && `due ${due}`,
    record.exception,
    state,
    `first seen ${toDay(record.firstSeen, zone)}`,
    owner ?? UNOWNED,
    `id ${id}`,
  ];
  const paragraphs = [
    `${check}: ${title}${cis ? ` (CIS ${cis})` : ''}`,
    `${subject} in ${cluster}, ${describeScope(namespace)}`,
    joinPresent(facts, ' · '),
    `Through: ${formatList(via.map(describeVia), 6, '; ')}`,
    rules.length > 0 && `Allows: ${describeRules(rules)}`,
    `Risk: ${consequence} ${detail ?? ''}`.trim(),
    `Fix: ${fix}`,
  ];
  return [block(severity, paragraphs), ''];
}
