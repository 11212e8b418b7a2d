import { CATALOGUE, checkInfo } from '../../checks/catalogue.ts';
import { compareSeverity, type Severity } from '../../checks/finding.ts';
import { GUARDRAIL_WEAKENED } from '../../checks/guardrail-weakened.ts';
import { addToCases, type Case, caseKey, rankCases, rankedChecks } from '../../governance/cases.ts';
import { UNOWNED } from '../../governance/owners.ts';
import type { Closure } from '../../governance/tracking.ts';
import { isOpen, type Status } from '../../governance/triage.ts';
import { daysBetween, toDay } from '../../input/dates.ts';
import { describePlace, findingDetail } from '../../queries/finding-record.ts';
import { compareText, maxText, memo, minText, sortedSet } from '../../rbac/collections.ts';
import { formatList } from '../../rbac/describe.ts';
import type { ReportFacts } from '../../records/report.ts';
import type { CaseRow, CaseSummary, ResolvedRow } from '../../records/report-cases.ts';
import type { SpanFinding } from '../../timeline/finding-history.ts';

/** Cases, gathered a cluster at a time. One subject and role can be open in one place and excepted in another. */
export interface CaseTally {
  open: Map<string, Case>;
  excepted: Map<string, Case>;
  resolved: Map<string, Case>;
  abandoned: Map<string, Case>;
  /** For each resolved case, from when the first of its findings opened to when the last closed. */
  intervals: Map<string, { from: string; to: string; unapprovedOn?: string }>;
  closedOtherwise: Record<Exclude<Closure, 'resolved'>, Set<string>>;
}

export function newCaseTally(): CaseTally {
  return {
    open: new Map(),
    excepted: new Map(),
    resolved: new Map(),
    abandoned: new Map(),
    intervals: new Map(),
    closedOtherwise: { superseded: new Set(), policy: new Set(), retired: new Set() },
  };
}

/** A closed finding must have closed within the report's span. */
export function tallyCase(tally: CaseTally, judged: SpanFinding): void {
  const { closed, severity, firstSeen, reopened = firstSeen } = judged.finding;
  if (!closed) {
    if (isOpen(judged)) addToCases(tally.open, judged);
    else if (judged.status === 'excepted') addToCases(tally.excepted, judged);
  } else if (closed.how === 'resolved') {
    addToCases(tally.resolved, judged);
    const { from = reopened, to = closed.at, unapprovedOn } = tally.intervals.get(caseKey(judged)) ?? {};
    tally.intervals.set(caseKey(judged), {
      from: minText(reopened, from),
      to: maxText(closed.at, to),
      unapprovedOn: [unapprovedOn, judged.unapprovedOn].sort()[0],
    });
  } else tally.closedOtherwise[closed.how].add(caseKey(judged));
  if (closed?.how === 'retired' && severity === 'critical' && isOpen(judged))
    for (const cluster of judged.retiredWith ?? []) addToCases(tally.abandoned, { ...judged, cluster });
}

/** The guardrail that a case is about, if it is about one and not about a holder. */
export function guardrailName({ subject, checks }: { subject: string; checks?: string[] }): string | undefined {
  return checks?.includes(GUARDRAIL_WEAKENED.id) ? subject.replace('group:guardrail:', '') : undefined;
}

export function caseRow(of: Case, isNew = false): CaseRow {
  const { subject, role, status, severity, due, firstSeen, findings, worst } = of;
  return {
    subject,
    role,
    status,
    severity,
    checks: rankedChecks(of),
    clusters: sortedSet(of.clusters),
    place: describePlace(of),
    owners: sortedSet([...of.owners].map((owner) => owner ?? UNOWNED)),
    due,
    firstSeen,
    findings,
    isNew,
    detail: findingDetail(worst),
    exception: worst.exception?.id ?? null,
  };
}

function resolvedRows({ resolved, intervals, open, excepted }: CaseTally, zone: string): ResolvedRow[] {
  const rows = rankCases(resolved.values()).map((each): ResolvedRow => {
    const key = caseKey(each.worst);
    const { from = '', to = '', unapprovedOn } = intervals.get(key) ?? {};
    const day = toDay(to, zone);
    const partly = open.has(key) || excepted.has(key);
    return {
      ...caseRow(each),
      since: from,
      resolved: day,
      days: daysBetween(toDay(from, zone), day),
      partly,
      unapprovedOn,
    };
  });
  return rows.sort((a, b) => Number(a.partly) - Number(b.partly) || compareSeverity(a.severity, b.severity));
}

function speedOf(rows: ResolvedRow[]): CaseSummary['speed'] {
  const days = rows.flatMap((row) => (row.partly ? [] : row.days)).sort((a, b) => a - b);
  if (days.length === 0) return null;
  const middle = (round: (value: number) => number): number => days[round((days.length - 1) / 2)] ?? 0;
  const medianDays = (middle(Math.floor) + middle(Math.ceil)) / 2;
  return { cases: days.length, medianDays, longestDays: days.at(-1) ?? 0 };
}

/** `opening` has the keys of the cases that were open at the start, if anything was on record then. */
export function summariseCases(tally: CaseTally, opening: Map<string, Severity> | null, zone: string): CaseSummary {
  const open = rankCases(tally.open.values()).map((each) =>
    caseRow(each, opening !== null && !opening.has(caseKey(each.worst))),
  );
  const withStatus = (status: Status): CaseRow[] => open.filter((row) => row.status === status);
  const resolved = resolvedRows(tally, zone);
  const { superseded, policy, retired } = tally.closedOtherwise;
  return {
    fixNow: withStatus('fix-now'),
    fixBy: withStatus('fix-by').sort((a, b) => compareText(a.due, b.due)),
    notes: withStatus('note'),
    excepted: rankCases(tally.excepted.values()).map((each) => caseRow(each)),
    resolved,
    speed: speedOf(resolved),
    closedOtherwise: { superseded: superseded.size, policy: policy.size, retired: retired.size },
    abandoned: rankCases(tally.abandoned.values()).map((each) => caseRow(each)),
  };
}

export function openCases({ fixNow, fixBy, notes }: CaseSummary): CaseRow[] {
  return [...fixNow, ...fixBy, ...notes];
}

export function checksBehind(cases: CaseSummary): ReportFacts['checks'] {
  const counts = new Map<string, { open: number; excepted: number }>();
  for (const row of [...openCases(cases), ...cases.excepted]) {
    for (const check of row.checks)
      memo(counts, check, () => ({ open: 0, excepted: 0 }))[isOpen(row) ? 'open' : 'excepted']++;
  }
  const order = [...CATALOGUE.keys()];
  return [...counts]
    .map(([check, count]) => {
      const { id, title, severity, cis, consequence, fix } = checkInfo(check);
      return { id, title, severity, cis, consequence, fix, ...count };
    })
    .sort((a, b) => compareSeverity(a.severity, b.severity) || order.indexOf(a.id) - order.indexOf(b.id));
}

/** Critical cases that came and went within the span, and lacked an exception on some day. No count of open cases shows them. */
export function transientCases({ cases }: ReportFacts): ResolvedRow[] {
  return cases.resolved.filter(({ unapprovedOn }) => unapprovedOn);
}

export function describeRisks(checks: string[], most = 2): string {
  return formatList(
    checks.map((check) => checkInfo(check).title),
    most,
    '; ',
  );
}
