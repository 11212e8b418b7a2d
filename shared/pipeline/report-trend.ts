import { compareSeverity, type Severity } from '../checks/finding.ts';
import { caseKey } from '../governance/cases.ts';
import { isOpen } from '../governance/triage.ts';
import { addToDay, dayOf, daysBetween, endOfDay } from '../input/dates.ts';
import { sha256 } from '../ledger/format.ts';
import { type OpenCases, pointOf, type TrendPoint } from '../report/model/trend.ts';
import { findingsIn } from './query-findings.ts';
import type { Evidence } from './report-evidence.ts';
import type { When } from './timeline.ts';
import { hasSnapshot, openView, type ReadCluster, type View } from './view.ts';

/** Each point is a pass over the fleet's findings, so there are few. */
const EARLIER_POINTS = 6;

/** Just before the span, or else the end of its first day on record, then days spread evenly up to its last. */
function pointsOf({ view, since, opening, readings, heading }: Evidence): When[] {
  const zone = view.policy.timeZone;
  const hasOpening = opening.clusters.some(hasSnapshot);
  if (heading.recheck) return hasOpening ? [since] : [];
  const firstSeen = hasOpening ? opening.time : readings.find(({ manifest }) => manifest)?.at;
  if (!firstSeen) return [];
  const first = dayOf(firstSeen, zone);
  const length = daysBetween(first, dayOf(view.time, zone));
  const offsets = Array.from({ length: EARLIER_POINTS }, (_, index) => Math.floor((index * length) / EARLIER_POINTS));
  return length > 0 ? [...new Set(offsets)].map((days) => ({ time: endOfDay(addToDay(first, { days }), zone) })) : [];
}

function keepWorst(cases: OpenCases, key: string, severity: Severity): void {
  if (compareSeverity(severity, cases.get(key) ?? 'low') <= 0) cases.set(key, severity);
}

/** Each cluster's open cases, under a key that covers all they depend on. Those in `known` are not read again. */
async function openByCluster(view: View, known: Map<string, OpenCases>): Promise<Map<string, OpenCases>> {
  const today = dayOf(view.time, view.policy.timeZone);
  const inForce = view.policy.register.map(({ approved, expires }) => approved <= today && today <= expires);
  const rules = sha256(JSON.stringify([view.policy, inForce]));
  const keyOf = ({ name, snapshot, fleetFindings }: ReadCluster): string =>
    [rules, snapshot.judgement.findings, fleetFindings, name].join();
  const found = new Map(view.clusters.map((each) => [keyOf(each), known.get(keyOf(each)) ?? new Map()]));
  const unread = view.clusters.filter((cluster) => !known.has(keyOf(cluster)));
  for await (const { cluster, findings } of (
    await findingsIn({ ...view, clusters: unread, retired: [] })
  ).byCluster()) {
    const cases: OpenCases = new Map();
    for (const judged of findings)
      if (isOpen(judged) && !judged.finding.closed) keepWorst(cases, caseKey(judged), judged.finding.severity);
    found.set(keyOf(cluster), cases);
  }
  return found;
}

/** The trend before a report's own count, and the cases behind its first point. */
export async function earlierTrend(evidence: Evidence): Promise<{ points: TrendPoint[]; opening: OpenCases | null }> {
  const { view } = evidence;
  const ids = new Set([...view.expected, ...view.retired].map(({ id }) => id));
  const points: TrendPoint[] = [];
  let opening: OpenCases | null = null;
  let byCluster = new Map<string, OpenCases>();
  for (const at of pointsOf(evidence)) {
    const then = await openView(view.ledger, { now: view.time, policy: async () => view.policy, at });
    byCluster = await openByCluster({ ...then, clusters: then.clusters.filter(({ id }) => ids.has(id)) }, byCluster);
    const cases: OpenCases = new Map();
    for (const each of byCluster.values()) for (const [key, severity] of each) keepWorst(cases, key, severity);
    points.push(pointOf(dayOf(then.time, view.policy.timeZone), cases));
    opening ??= cases;
  }
  return { points, opening };
}
