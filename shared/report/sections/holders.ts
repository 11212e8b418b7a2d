import {
  type Block,
  type BlockColumn,
  NOT_MEASURED,
  paragraph,
  type RichCell,
  section,
  tableBlocks,
  under,
} from '../../documents/blocks.ts';
import { formatCount, formatList } from '../../rbac/describe.ts';
import type { Report } from '../../records/report.ts';
import { ACCESS_LEVELS, type AccessLevel, type HolderRow } from '../../records/report-access.ts';
import { markedName } from '../../timeline/coverage.ts';
import { describeRisks, openCases } from '../model/cases.ts';
import { isCoveredAtEnd } from '../model/coverage-warnings.ts';
import { isPrivileged, levelsAcross } from '../model/holders.ts';
import { caseTable, csvName, noneIn } from './cells.ts';

const LEVEL_CELLS: Record<AccessLevel | 'none', RichCell> = {
  full: { text: 'Full control', tone: 'critical', bold: true },
  critical: { text: 'Critical', tone: 'critical' },
  high: { text: 'High', tone: 'high' },
  other: { text: 'Lesser' },
  none: { text: 'None', tone: 'muted' },
};

/** With more clusters than this a column each no longer fits, and the columns become the levels. */
const WIDEST_MATRIX = 6;

function whereOf(clusters: string[]): string {
  return clusters.length > 2 ? formatCount(clusters.length, 'cluster') : clusters.join(', ');
}

function subjectCell({ subject, kind, members, roster }: HolderRow): RichCell {
  const standing = { left: 'has left', unlisted: 'not in the roster', listed: undefined };
  const notes = [roster && standing[roster], members && `${kind === 'group' ? '' : 'as '}${formatList(members, 3)}`];
  return { text: subject, note: notes.filter(Boolean).join('; ') };
}

function matrix(report: Report): Block[] {
  const { coverage, holders } = report;
  const byCluster = coverage.length <= WIDEST_MATRIX;
  const titles = byCluster ? coverage.map(markedName) : ACCESS_LEVELS.map((level) => LEVEL_CELLS[level].text);
  return tableBlocks(holders.subjects.filter(isPrivileged), {
    columns: [['Who', 2.6], ...titles.map((title): BlockColumn => [title, 1])],
    row: (row) => [
      subjectCell(row),
      ...(byCluster
        ? levelsAcross(row, coverage).map((level) => (level ? LEVEL_CELLS[level] : NOT_MEASURED))
        : ACCESS_LEVELS.map((level) => whereOf(row.clusters[level]) || LEVEL_CELLS.none)),
    ],
    none: noneIn(report, 'Nobody holds full control or a critical power'),
    cap: [report.type === 'quarter' ? 50 : 20, csvName(report, 'privileged')],
  });
}

export function privilegedSection(report: Report): Block[] {
  const differing = openCases(report.cases).filter(({ checks }) => checks.includes('cluster-mismatch'));
  const drifting = report.checks.find(({ id }) => id === 'role-drift')?.open ?? 0;
  const drift = `${formatCount(drifting, 'open case rests', 'open cases rest')} on a role whose name means different things in different clusters.`;
  return [
    section('Who is privileged, and who differs across clusters'),
    paragraph(
      'Everyone with full control of a cluster or a critical power in one, excepted or not, and the most that they may do ' +
        "in each. Kubernetes' own defaults are left out. A person also has whatever their groups have.",
    ),
    ...(isCoveredAtEnd(report) ? [] : [paragraph('Coverage was incomplete, so there may be more.', 'high')]),
    ...matrix(report),
    ...under(
      'Read-only in one cluster, administrator in another',
      caseTable(report, differing, { most: 20, ending: 'Due' }),
    ),
    ...(drifting > 0 ? [paragraph(drift)] : []),
  ];
}

/** Those that are privileged or have something open. The CSV has the rest. */
function holderTable(report: Report, all: HolderRow[]): Block[] {
  const notable = all.filter((row) => row.level !== 'other' || row.open.length > 0 || row.roster === 'left');
  const file = csvName(report, 'subjects');
  const quiet = `Not listed: ${all.length - notable.length} with only lesser or default access, and nothing open. See ${file}.`;
  const table = tableBlocks(notable, {
    columns: [
      ['Who', 170],
      ['Strongest access', 90],
      ['Open risks', 195],
      ['Grants', 36, 'numeric'],
    ],
    row: (row) => [
      subjectCell(row),
      { ...LEVEL_CELLS[row.level], note: whereOf(row.clusters[row.level]) },
      describeRisks(row.open, 3) || { text: row.excepted ? 'None: excepted' : 'None', tone: 'muted' },
      row.grants,
    ],
    cap: [25, file],
  });
  return all.length > notable.length ? [...table, paragraph(quiet, 'muted')] : table;
}

export function accountsSection(report: Report): Block[] {
  const accounts = report.holders.subjects.filter(({ kind }) => kind === 'serviceaccount');
  const count = formatCount(accounts.length, 'service account holds', 'service accounts hold');
  return [
    section('Service accounts'),
    paragraph(
      `A service account is the login of a program. ${count} a grant; one name in several clusters counts once.`,
    ),
    ...holderTable(report, accounts),
  ];
}

export function identitiesSection(report: Report): Block[] {
  const ofKind = (kind: HolderRow['kind']): HolderRow[] => report.holders.subjects.filter((row) => row.kind === kind);
  const [users, groups, iam] = [ofKind('user'), ofKind('group'), ofKind('iam')];
  const counts = `${formatCount(users.length, 'user')}, ${formatCount(groups.length, 'group')} and ${formatCount(iam.length, 'AWS identity', 'AWS identities')}`;
  const roster = report.hasRoster
    ? "Groups' members, and who has left, come from the roster."
    : 'There is no roster, so neither the members of groups nor who has left is known.';
  return [
    section('People and groups'),
    paragraph(`${counts} hold a grant. ${roster}`),
    ...under('Users', holderTable(report, users)),
    ...under('Groups', holderTable(report, groups)),
    ...under('AWS identities', holderTable(report, iam)),
  ];
}

export function templatesSection({ holders }: Report): Block[] {
  return [
    section('Role templates'),
    paragraph(
      'A template is a role that the organisation has agreed on. A case that fits one that is allowed for its holder is ' +
        'standard, and needs no exception. A critical case is never standard.',
    ),
    ...tableBlocks(holders.templates, {
      columns: [
        ['Template', 24],
        ['For', 42],
        ['Allowed for', 24],
        ['Standard cases', 11, 'numeric'],
      ],
      row: ({ name, description, holders: allowed, cases }) => [
        { text: name, bold: true },
        description,
        formatList(allowed) || { text: 'nobody yet', tone: 'muted' },
        cases,
      ],
      none: 'The config has no templates.',
    }),
  ];
}
