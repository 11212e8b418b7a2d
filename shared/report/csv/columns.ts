import { describeChange, describeExpiryChange, describeTransient } from '../../queries/describe-changes.ts';
import { describeVia } from '../../queries/finding-record.ts';
import { temporaryColumns } from '../../queries/temporary.ts';
import { describeScope } from '../../rbac/describe.ts';
import type { GrantChange } from '../../rbac/diff.ts';
import { subjectKind } from '../../rbac/subject.ts';
import type { CoverageRow } from '../../records/coverage.ts';
import type { Report } from '../../records/report.ts';
import type { ChangeSummary, GuardrailSummary, HolderRow } from '../../records/report-access.ts';
import type {
  CaseRow,
  CaseSummary,
  ExceptionEvent,
  ExceptionRow,
  ExceptionSummary,
  OwnerSummary,
  ResolvedRow,
} from '../../records/report-cases.ts';
import { type Column, columnsVia, fieldColumns } from '../../tables/columns.ts';
import { toCsv } from '../../tables/csv.ts';
import { exceptionNotes, registerColumns, TERMS_HEADINGS } from '../../tables/register.ts';
import { markedName } from '../../timeline/coverage.ts';
import type { Transient } from '../../timeline/transient.ts';
import { openCases } from '../model/cases.ts';
import { COUNTED } from '../model/changes.ts';
import { allExceptions } from '../model/exceptions.ts';
import { isPrivileged, levelIn } from '../model/holders.ts';

/** `not-read`: the grant is from an older snapshot, and nothing was seen of its cluster in the report's span. */
export interface GrantRow {
  cluster: string;
  change: GrantChange['change'] | 'transient' | 'not-read';
  grant: Omit<GrantChange, 'change'> | Transient;
}

export const GRANT_ROW_COLUMNS: Column<GrantRow>[] = [
  ...fieldColumns('cluster', 'change'),
  ['kind', ({ grant }) => subjectKind(grant.subject)],
  ['subject', ({ grant }) => grant.subject],
  ['role', ({ grant }) => grant.role],
  ['namespace', ({ grant }) => describeScope(grant.namespace)],
  ['via', ({ grant }) => grant.via.map(describeVia).join('; ')],
  ['made by', ({ grant }) => grant.managers?.join('; ')],
  ['detail', ({ grant }) => ('firstSeen' in grant ? describeTransient(grant, String) : describeChange(grant))],
];

export function listedCases(cases: CaseSummary): (CaseRow & Partial<ResolvedRow>)[] {
  return [...openCases(cases), ...cases.excepted, ...cases.resolved];
}

export const CASE_COLUMNS: Column<CaseRow & Partial<ResolvedRow>>[] = [
  ['status', ({ resolved, partly, status }) => (resolved ? `${partly ? 'partly ' : ''}resolved` : status)],
  ...fieldColumns('severity', 'subject', 'role'),
  ['checks', (row) => row.checks.join('; ')],
  ['where', (row) => row.place],
  ['clusters', (row) => row.clusters.join('; ')],
  ['owners', (row) => row.owners.join('; ')],
  ['findings', (row) => row.findings],
  ['first seen', (row) => row.firstSeen],
  ...fieldColumns('due', 'exception', 'resolved'),
  ['days open', (row) => row.days],
  ['detail', (row) => row.detail],
];

const REGISTER_COLUMNS: Column<ExceptionRow>[] = [
  ...fieldColumns('id', 'state'),
  ...registerColumns(TERMS_HEADINGS),
  ['days left', (row) => row.daysLeft],
  ['renewals', (row) => row.renewals],
  ['findings', (row) => row.matches],
  ...fieldColumns('reason', 'ticket'),
  ['notes', (row) => exceptionNotes(row).join('; ')],
];

const REGISTER_HISTORY_COLUMNS: Column<ExceptionSummary['events'][number]>[] = [
  ...fieldColumns('day', 'event'),
  ...columnsVia((row: ExceptionEvent) => row.entry, registerColumns(['id', 'subject', 'owner', 'approver', 'expires'])),
  ['expired before', (row) => row.was?.expires],
  ['renewals', (row) => row.renewals],
];

function coverageColumns({ changes }: Report): Column<CoverageRow>[] {
  const counts = new Map(changes.clusters.filter(({ retired }) => !retired).map((each) => [each.cluster, each.counts]));
  return [
    ...fieldColumns('cluster', 'environment', 'status', 'reason'),
    ['last snapshot', (row) => row.takenAt],
    ['read by', (row) => row.source],
    ['snapshots', (row) => row.snapshots],
    ['failed readings', (row) => row.failures],
    ['gaps', (row) => row.gaps.map(({ from, to }) => `${from} to ${to}`).join('; ')],
    ...COUNTED.map((kind): Column<CoverageRow> => [kind, (row) => counts.get(row.cluster)?.[kind]]),
    ['not collected', (row) => row.notCollected.map(({ part, reason }) => `${part}: ${reason}`).join('; ')],
    ['checks not run', (row) => row.checksNotRun.map(({ check }) => check).join('; ')],
    ['snapshot hash', (row) => row.manifest],
  ];
}

const HOLDER_COLUMNS: Column<HolderRow>[] = [
  ...fieldColumns('kind', 'subject'),
  ['strongest access', (row) => row.level],
  ['clusters', (row) => Object.values(row.clusters).flat().length],
  ['grants', (row) => row.grants],
  ['open checks', (row) => row.open.join('; ')],
  ['roster', (row) => row.roster],
  ['members', (row) => row.members?.join('; ')],
];

function privilegedColumns({ coverage }: Report): Column<HolderRow>[] {
  const clusters = coverage.map((cluster): Column<HolderRow> => [markedName(cluster), (row) => levelIn(row, cluster)]);
  return [...fieldColumns('subject'), ...clusters];
}

const OWNER_COLUMNS: Column<OwnerSummary>[] = [
  ['owner', (row) => row.owner],
  ['fix now', (row) => row.cases.fixNow.length],
  ['fix by', (row) => row.cases.fixBy.length],
  ['notes', (row) => row.cases.notes.length],
  ['excepted', (row) => row.cases.excepted.length],
  ['resolved', (row) => row.cases.speed?.cases ?? 0],
  ['exceptions', (row) => row.exceptions.length],
  ['expired or expiring', (row) => row.lapsing],
];

const GUARDRAIL_CHANGE_COLUMNS: Column<GuardrailSummary['changes'][number]>[] = [
  ['guardrail', (row) => row.object],
  ['where', (row) => row.place],
  ['change', (row) => row.change],
  ['weakened', (row) => (row.weakened ? 'yes' : 'no')],
];

/** Every list that the PDF may cap, as CSV, by the name of its file. Findings and grants are too many to hold, and are streamed. */
export function reportSheets(report: Report): Record<string, string> {
  const { cases, exceptions, coverage, owners, holders, temporary, guardrails, changes, timeZone } = report;
  return {
    cases: toCsv(CASE_COLUMNS, listedCases(cases)),
    exceptions: toCsv(REGISTER_COLUMNS, allExceptions(exceptions)),
    coverage: toCsv(coverageColumns(report), coverage),
    owners: toCsv(OWNER_COLUMNS, owners),
    subjects: toCsv(HOLDER_COLUMNS, holders.subjects),
    privileged: toCsv(privilegedColumns(report), holders.subjects.filter(isPrivileged)),
    temporary: toCsv(temporaryColumns(timeZone), temporary),
    'exception-history': toCsv(REGISTER_HISTORY_COLUMNS, exceptions.events),
    'guardrail-changes': toCsv(GUARDRAIL_CHANGE_COLUMNS, guardrails.changes),
    'member-changes': toCsv<ChangeSummary['members'][number]>(
      [...fieldColumns('cluster', 'change', 'subject', 'group'), ['seen in between', (row) => row.seenAt]],
      changes.members,
    ),
    'expiry-changes': toCsv<GuardrailSummary['expiries'][number]>(
      [
        ...fieldColumns('cluster', 'subject', 'role'),
        ['namespace', (row) => describeScope(row.namespace)],
        ['change', (row) => describeExpiryChange(row, timeZone)],
      ],
      guardrails.expiries,
    ),
  };
}
