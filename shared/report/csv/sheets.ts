import { describeExpiryChange, TEMPORARY_COLUMNS, temporaryRow } from '../../queries/temporary-record.ts';
import { describeScope } from '../../rbac/describe.ts';
import { type Sheet, sheetOf } from '../../tables/csv.ts';
import { markedName } from '../../timeline/coverage.ts';
import { type CaseSummary, openCases } from '../model/cases.ts';
import { COUNTED } from '../model/changes.ts';
import { allExceptions } from '../model/exceptions.ts';
import { isPrivileged, levelsAcross } from '../model/holders.ts';
import type { CoverageRow } from '../model/readings.ts';
import type { Report } from '../model/report.ts';

export function casesSheet(cases: CaseSummary): Sheet {
  return sheetOf([...openCases(cases), ...cases.excepted, ...cases.resolved], {
    status: (row) => ('partly' in row ? (row.partly ? 'partly resolved' : 'resolved') : row.status),
    severity: (row) => row.severity,
    subject: (row) => row.subject,
    role: (row) => row.role,
    checks: (row) => row.checks.join('; '),
    where: (row) => row.place,
    clusters: (row) => row.clusters.join('; '),
    owners: (row) => row.owners.join('; '),
    findings: (row) => row.findings,
    'first seen': (row) => row.firstSeen,
    due: (row) => row.due,
    exception: (row) => row.exception,
    resolved: (row) => ('resolved' in row ? String(row.resolved) : null),
    'days open': (row) => ('days' in row ? Number(row.days) : null),
    detail: (row) => row.detail,
  });
}

function exceptionsSheet({ exceptions }: Report): Sheet {
  return sheetOf(allExceptions(exceptions), {
    id: (row) => row.id,
    state: (row) => row.state,
    cluster: (row) => row.clusters.join('; '),
    subject: (row) => row.subject,
    namespace: (row) => row.namespaces.join('; '),
    checks: (row) => row.checks.join('; '),
    owner: (row) => row.owner,
    approver: (row) => row.approvers.join('; '),
    approved: (row) => row.approved,
    expires: (row) => row.expires,
    'days left': (row) => row.daysLeft,
    renewals: (row) => row.renewals,
    findings: (row) => row.matches,
    reason: (row) => row.reason,
    ticket: (row) => row.ticket,
    notes: (row) => [...row.problems, ...row.flags].join('; '),
  });
}

function historySheet({ exceptions }: Report): Sheet {
  return sheetOf(exceptions.events, {
    day: (row) => row.day,
    event: (row) => row.event,
    id: (row) => row.entry.id,
    subject: (row) => row.entry.subject,
    owner: (row) => row.entry.owner,
    approver: (row) => row.entry.approvers.join('; '),
    expires: (row) => row.entry.expires,
    'expired before': (row) => row.was?.expires,
    renewals: (row) => row.renewals,
  });
}

function coverageSheet({ coverage, changes }: Report): Sheet {
  const counts = new Map(changes.clusters.filter(({ retired }) => !retired).map((each) => [each.cluster, each.counts]));
  return sheetOf(coverage, {
    cluster: (row) => row.cluster,
    environment: (row) => row.environment,
    status: (row) => row.status,
    reason: (row) => row.reason,
    'last snapshot': (row) => row.takenAt,
    'read by': (row) => row.source,
    snapshots: (row) => row.snapshots,
    'failed readings': (row) => row.failures,
    gaps: (row) => row.gaps.map(({ from, to }) => `${from} to ${to}`).join('; '),
    ...Object.fromEntries(COUNTED.map((kind) => [kind, (row: CoverageRow) => counts.get(row.cluster)?.[kind]])),
    'not collected': (row) => row.notCollected.map(({ part, reason }) => `${part}: ${reason}`).join('; '),
    'checks not run': (row) => row.checksNotRun.map(({ check }) => check).join('; '),
    'snapshot hash': (row) => row.manifest,
  });
}

function subjectsSheet({ holders }: Report): Sheet {
  return sheetOf(holders.subjects, {
    kind: (row) => row.kind,
    subject: (row) => row.subject,
    'strongest access': (row) => row.level,
    clusters: (row) => Object.values(row.clusters).flat().length,
    grants: (row) => row.grants,
    'open checks': (row) => row.open.join('; '),
    roster: (row) => row.roster,
    members: (row) => row.members?.join('; '),
  });
}

function matrixSheet({ holders, coverage }: Report): Sheet {
  return {
    header: ['subject', ...coverage.map(markedName)],
    rows: holders.subjects
      .filter(isPrivileged)
      .map((row) => [row.subject, ...levelsAcross(row, coverage).map((level) => level ?? 'not known')]),
  };
}

function ownersSheet({ owners }: Report): Sheet {
  return sheetOf(owners, {
    owner: (row) => row.owner,
    'fix now': (row) => row.cases.fixNow.length,
    'fix by': (row) => row.cases.fixBy.length,
    notes: (row) => row.cases.notes.length,
    excepted: (row) => row.cases.excepted.length,
    resolved: (row) => row.cases.speed?.cases ?? 0,
    exceptions: (row) => row.exceptions.length,
    'expired or expiring': (row) => row.lapsing,
  });
}

function guardrailChangesSheet({ guardrails }: Report): Sheet {
  return sheetOf(guardrails.changes, {
    guardrail: (row) => row.object,
    where: (row) => row.place,
    change: (row) => row.change,
    weakened: (row) => (row.weakened ? 'yes' : 'no'),
  });
}

function expiryChangesSheet({ guardrails, timeZone }: Report): Sheet {
  return sheetOf(guardrails.expiries, {
    cluster: (row) => row.cluster,
    subject: (row) => row.subject,
    role: (row) => row.role,
    namespace: (row) => describeScope(row.namespace),
    change: (row) => describeExpiryChange(row, timeZone),
  });
}

function memberChangesSheet({ changes }: Report): Sheet {
  return sheetOf(changes.members, {
    cluster: (row) => row.cluster,
    change: (row) => row.change,
    subject: (row) => row.subject,
    group: (row) => row.group,
    'seen in between': (row) => row.seenAt,
  });
}

/** Every list that the PDF may cap, by the name of its file. Findings and grants are too many to hold, and are streamed. */
export function sheetsOf(report: Report): Record<string, Sheet> {
  return {
    cases: casesSheet(report.cases),
    exceptions: exceptionsSheet(report),
    coverage: coverageSheet(report),
    owners: ownersSheet(report),
    subjects: subjectsSheet(report),
    privileged: matrixSheet(report),
    temporary: {
      header: TEMPORARY_COLUMNS,
      rows: report.temporary.map((grant) => temporaryRow(grant, report.timeZone)),
    },
    'exception-history': historySheet(report),
    'guardrail-changes': guardrailChangesSheet(report),
    'member-changes': memberChangesSheet(report),
    'expiry-changes': expiryChangesSheet(report),
  };
}
