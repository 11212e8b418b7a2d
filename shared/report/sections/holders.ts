import { type Blocks, paragraph, type RichCell, section, under } from '../../documents/blocks.ts';
import { NOT_MEASURED, numeric, type TableCell, type TableColumn, table } from '../../documents/table.ts';
import { formatCount, formatList, joinPresent } from '../../rbac/describe.ts';
import type { CoverageRow } from '../../records/coverage.ts';
import type { Report } from '../../records/report.ts';
import { ACCESS_LEVELS, type AccessLevel, type HolderRow, type HolderSummary } from '../../records/report-access.ts';
import { markedName } from '../../timeline/coverage.ts';
import { describeRisks, openCases } from '../model/cases.ts';
import { isCoveredAtEnd } from '../model/coverage-warnings.ts';
import { isPrivileged, levelIn } from '../model/holders.ts';
import { csvName, noneIn, openCaseTable } from './cells.ts';

const LEVEL_CELLS: Record<AccessLevel | 'none' | 'not known', RichCell> = {
  full: { text: 'Full control', tone: 'critical', bold: true },
  critical: { text: 'Critical', tone: 'critical' },
  high: { text: 'High', tone: 'high' },
  other: { text: 'Lesser' },
  none: { text: 'None', tone: 'muted' },
  'not known': { text: NOT_MEASURED },
};

/** With more clusters than this a column each no longer fits, and the columns become the levels. */
const WIDEST_MATRIX = 6;

function nameOrCount(clusters: string[]): string {
  return clusters.length > 2 ? formatCount(clusters.length, 'cluster') : clusters.join(', ');
}

function subjectCell({ subject, kind, members, roster }: HolderRow): RichCell {
  const rosterNotes = { left: 'has left', unlisted: 'not in the roster', listed: undefined };
  const notes = [roster && rosterNotes[roster], members && `${kind === 'group' ? '' : 'as '}${formatList(members, 3)}`];
  return { text: subject, note: joinPresent(notes, '; ') };
}

function matrixColumns(coverage: CoverageRow[]): TableColumn<HolderRow>[] {
  if (coverage.length > WIDEST_MATRIX)
    return ACCESS_LEVELS.map((level) => [
      LEVEL_CELLS[level].text,
      (row) => nameOrCount(row.clusters[level]) || LEVEL_CELLS.none,
    ]);
  return coverage.map((cluster) => [markedName(cluster), (row) => LEVEL_CELLS[levelIn(row, cluster)]]);
}

export function privilegedSection(report: Report): Blocks {
  const differing = openCases(report.cases).filter(({ checks }) => checks.includes('cluster-mismatch'));
  const drifting = report.checks.find(({ id }) => id === 'role-drift')?.open ?? 0;
  const drift = `${formatCount(drifting, 'open case rests', 'open cases rest')} on a role whose name means different things in different clusters.`;
  const columns: TableColumn<HolderRow>[] = [['Who', subjectCell, 2.6], ...matrixColumns(report.coverage)];
  return section(
    'Who is privileged, and who differs across clusters',
    'Everyone with full control of a cluster or a critical power in one, excepted or not, and the most that they may do ' +
      "in each. Kubernetes' own defaults are left out. A person also has whatever their groups have.",
    !isCoveredAtEnd(report) && paragraph('Coverage was incomplete, so there may be more.', 'high'),
    table(report.holders.subjects.filter(isPrivileged), columns, {
      none: noneIn(report, 'Nobody holds full control or a critical power'),
      cap: [report.type === 'quarter' ? 50 : 20, csvName(report, 'privileged')],
    }),
    under('Read-only in one cluster, administrator in another', openCaseTable(report, differing, 20)),
    drifting > 0 && drift,
  );
}

function openRisksCell({ open, excepted }: HolderRow): TableCell {
  return describeRisks(open, 3) || { text: excepted ? 'None: excepted' : 'None', tone: 'muted' };
}

const HOLDER_COLUMNS: TableColumn<HolderRow>[] = [
  ['Who', subjectCell, 170],
  ['Strongest access', ({ level, clusters }) => ({ ...LEVEL_CELLS[level], note: nameOrCount(clusters[level]) }), 90],
  ['Open risks', openRisksCell, 195],
  ['Grants', (row) => row.grants, numeric(36)],
];

/** Lists the subjects that are privileged, have an open case or have left. The CSV has the rest. */
function holderTable(report: Report, all: HolderRow[]): Blocks {
  const notable = all.filter((row) => row.level !== 'other' || row.open.length > 0 || row.roster === 'left');
  const file = csvName(report, 'subjects');
  const quiet = `Not listed: ${all.length - notable.length} with only lesser or default access, and nothing open. See ${file}.`;
  return [
    table(notable, HOLDER_COLUMNS, { cap: [25, file] }),
    all.length > notable.length && paragraph(quiet, 'muted'),
  ];
}

export function accountsSection(report: Report): Blocks {
  const accounts = report.holders.subjects.filter(({ kind }) => kind === 'serviceaccount');
  const count = formatCount(accounts.length, 'service account holds', 'service accounts hold');
  return section(
    'Service accounts',
    `A service account is the login of a program. ${count} a grant; one name in several clusters counts once.`,
    holderTable(report, accounts),
  );
}

export function identitiesSection(report: Report): Blocks {
  const ofKind = (kind: HolderRow['kind']): HolderRow[] => report.holders.subjects.filter((row) => row.kind === kind);
  const [users, groups, iam] = [ofKind('user'), ofKind('group'), ofKind('iam')];
  const counts = `${formatCount(users.length, 'user')}, ${formatCount(groups.length, 'group')} and ${formatCount(iam.length, 'AWS identity', 'AWS identities')}`;
  const roster = report.hasRoster
    ? "Groups' members, and who has left, come from the roster."
    : 'There is no roster, so neither the members of groups nor who has left is known.';
  return section(
    'People and groups',
    `${counts} hold a grant. ${roster}`,
    under('Users', holderTable(report, users)),
    under('Groups', holderTable(report, groups)),
    under('AWS identities', holderTable(report, iam)),
  );
}

const TEMPLATE_COLUMNS: TableColumn<HolderSummary['templates'][number]>[] = [
  ['Template', (row) => ({ text: row.name, bold: true }), 24],
  ['For', (row) => row.description, 42],
  ['Allowed for', (row) => formatList(row.holders) || { text: 'nobody yet', tone: 'muted' }, 24],
  ['Standard cases', (row) => row.cases, numeric(11)],
];

export function templatesSection({ holders }: Report): Blocks {
  return section(
    'Role templates',
    'A template is a role that the organisation has agreed on. A case that fits one that is allowed for its holder is ' +
      'standard, and needs no exception. A critical case is never standard.',
    table(holders.templates, TEMPLATE_COLUMNS, { none: 'The config has no templates.' }),
  );
}
