import pMap from 'p-map';
import { compareSeverity, type Severity } from '../checks/finding.ts';
import { caseKey } from '../governance/cases.ts';
import type { Policy } from '../governance/policy.ts';
import type { Exception } from '../governance/register.ts';
import type { TrackedFinding } from '../governance/tracking.ts';
import { isOpen, triage } from '../governance/triage.ts';
import { addToDay, daysBetween, endOfDay, toDay } from '../input/dates.ts';
import { fits } from '../input/pattern.ts';
import { memo } from '../rbac/collections.ts';
import type { When } from '../records/snapshot-order.ts';
import { getFindings } from '../records/stored-findings.ts';
import { hasSnapshot, openView, type View } from '../timeline/view.ts';
import type { Evidence } from './evidence.ts';
import { type OpenCases, pointOf, type TrendPoint } from './model/trend.ts';

/** Each point is a pass over the fleet's findings, so a large fleet has fewer. */
function pointsFor({ clusters }: View): number {
  return clusters.reduce((grants, { snapshot }) => grants + snapshot.grants, 0) > 50_000 ? 3 : 6;
}

/** Just before the span, or else the end of its first day on record, then days spread evenly up to its last. */
function pointsOf({ view, since, opening, readings, heading }: Evidence): When[] {
  const zone = view.policy.timeZone;
  const hasOpening = opening.clusters.some(hasSnapshot);
  if (heading.recheck) return hasOpening ? [since] : [];
  const firstSeen = hasOpening ? opening.time : readings.find(({ manifest }) => manifest)?.at;
  if (!firstSeen) return [];
  const first = toDay(firstSeen, zone);
  const length = daysBetween(first, toDay(view.time, zone));
  const count = pointsFor(view);
  const offsets = Array.from({ length: count }, (_, index) => Math.floor((index * length) / count));
  return length > 0 ? [...new Set(offsets)].map((days) => ({ time: endOfDay(addToDay(first, { days }), zone) })) : [];
}

function keepWorst(cases: OpenCases, key: string, severity: Severity): void {
  if (compareSeverity(severity, cases.get(key) ?? 'low') <= 0) cases.set(key, severity);
}

/** One stored list of findings: the cases that are open under any of the registers, and the findings that depend on which. */
interface Risks {
  open: OpenCases;
  exceptable: TrackedFinding[];
}

function risksIn(findings: TrackedFinding[], isNamed: (finding: TrackedFinding) => boolean): Risks {
  const risks: Risks = { open: new Map(), exceptable: [] };
  for (const finding of findings) {
    if (finding.closed || finding.accepted) continue;
    if (isNamed(finding)) risks.exceptable.push(finding);
    else keepWorst(risks.open, caseKey({ finding }), finding.severity);
  }
  return risks;
}

/** Whether any of these entries has a finding's subject and check. Only such a finding can be excepted. */
function namedIn(entries: Exception[]): (finding: TrackedFinding) => boolean {
  const bySubject = new Map<string, Set<string>>();
  const checksFor = (subject: string): Set<string> =>
    new Set(entries.flatMap((entry) => (fits(entry.subject, subject) ? entry.checks : [])));
  return ({ subject, check }) => memo(bySubject, subject, () => checksFor(subject)).has(check);
}

/** Who owns a finding has no part in whether it is open, and working it out is most of the cost of triage. */
function withoutClaims(policy: Policy): Policy {
  return { ...policy, teams: policy.teams.map((team) => ({ ...team, clusters: [], namespaces: [], subjects: [] })) };
}

/**
 * The trend before a report's own count, and the cases behind its first point. `atFirst` is handed the findings
 * that were open then, so that nothing need read them again.
 */
export async function earlierTrend(
  evidence: Evidence,
  atFirst: (cluster: string, finding: TrackedFinding) => void,
): Promise<{ points: TrendPoint[]; opening: OpenCases | null }> {
  const { ledger, expected, retired, time: now, policy } = evidence.view;
  const views = await pMap(pointsOf(evidence), (at) => openView(ledger, { now, policy: async () => policy, at }), {
    concurrency: 2,
  });
  const points = views.map((view) => ({
    view,
    judging: triage(withoutClaims(view.policy), view.time),
    cases: new Map<string, Severity>(),
  }));
  const isNamed = namedIn(views.flatMap((view) => view.policy.register));
  // A cluster at a time, so that findings which did not change between points are read once and then let go.
  for (const { id, name } of [...expected, ...retired]) {
    const read = new Map<string, Promise<Risks>>();
    for (const { view, judging, cases } of points) {
      const cluster = view.clusters.find((each) => each.id === id);
      if (!cluster) continue;
      for (const hash of [cluster.snapshot.judgement.findings, cluster.fleetFindings ?? []].flat()) {
        const { open, exceptable } = await memo(read, hash, async () => {
          const findings = await getFindings(ledger, hash);
          if (view === views[0]) for (const finding of findings) if (!finding.closed) atFirst(name, finding);
          return risksIn(findings, isNamed);
        });
        for (const [key, severity] of open) keepWorst(cases, key, severity);
        for (const judged of judging.judge(cluster, exceptable).filter(isOpen))
          keepWorst(cases, caseKey(judged), judged.finding.severity);
      }
    }
  }
  return {
    points: points.map(({ view, cases }) => pointOf(toDay(view.time, policy.timeZone), cases)),
    opening: points[0]?.cases ?? null,
  };
}
