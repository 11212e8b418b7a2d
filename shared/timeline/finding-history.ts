import { bySubjectAndScope, type Finding, findingKey } from '../checks/finding.ts';
import { FLEET_CHECKS } from '../checks/fleet.ts';
import type { Closure, TrackedFinding } from '../governance/tracking.ts';
import { type ClusterIdentity, isOpen, type TriagedFinding } from '../governance/triage.ts';
import { toDay } from '../input/dates.ts';
import type { Objects } from '../ledger/objects.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import { getFindings } from '../records/stored-findings.ts';
import { evaluateStored } from '../run/evaluate.ts';
import { fleetClosures } from '../run/evaluate-fleet.ts';
import type { LoadedState } from './load-states.ts';
import type { EvaluatedTimeline } from './states.ts';

export interface SpanFinding extends TriagedFinding {
  /** The first day of the span on which it turned critical with no exception, unless it is still so at the end. */
  unapprovedOn?: string;
  /** The clusters whose retirement closed it. For a check across the fleet, those may be others than its own. */
  retiredWith?: ClusterIdentity[];
}

/** What a cluster's findings at the end of a span do not show of it. */
export interface PastFindings {
  /** Those that closed within the span, and are not open at its end. */
  closed: SpanFinding[];
  /** By finding key, the first day on which each turned critical with no exception. */
  unapproved: Map<string, { day: string }>;
}

/** Follows one cluster's findings through its states. */
export interface FindingHistory {
  add(state: LoadedState): Promise<void>;
  finish(): PastFindings;
}

function closuresIn(findings: TrackedFinding[], since: string): Map<string, Closure | undefined> {
  const recent = findings.filter(({ closed }) => closed && closed.at >= since);
  return new Map(recent.map((finding) => [findingKey(finding), finding.closed?.how]));
}

/** The items whose finding is not among the open ones. */
function absentFrom<T>(open: Finding[], items: T[], getFinding: (item: T) => Finding): T[] {
  const openIn = bySubjectAndScope(items.length > 0 ? open : [], (finding) => finding);
  const isOpenStill = ({ check, subject, namespace }: Finding): boolean =>
    openIn(subject, namespace)?.some((each) => each.check === check) ?? false;
  return items.filter((item) => !isOpenStill(getFinding(item)));
}

/** Returns why a finding of one state is not open in the next. */
function closureReasons(
  objects: Objects,
  before: LoadedState,
  after: LoadedState,
  retiredWith: ClusterRecord[],
): (gone: TrackedFinding) => Promise<Closure> {
  const [earlier, later] = [before.cluster.snapshot, after.cluster.snapshot];
  const recorded = closuresIn(after.findings, earlier.takenAt);
  const acrossFleet = fleetClosures(before.policy.policy, after.policy.policy);
  let checkedAgain: Promise<Map<string, Closure | undefined>> | undefined;
  return async (gone) => {
    const key = findingKey(gone);
    if (after.cluster.retired || recorded.get(key) === 'retired') return 'retired';
    if (FLEET_CHECKS.some(({ id }) => id === gone.check)) return retiredWith.length > 0 ? 'retired' : acrossFleet(gone);
    if (earlier.manifest === later.manifest) return recorded.get(key) ?? 'policy';
    if (recorded.get(key) === 'resolved') return 'resolved';
    // It may have been open only in a late snapshot, or under a policy or a clock that no run checked.
    checkedAgain ??= evaluateStored(objects, after.cluster, {
      before: earlier,
      policy: after.policy,
      now: after.asOf,
      at: after.asOf,
    }).then(async ({ findings }) => closuresIn(await getFindings(objects, findings), after.asOf));
    return (await checkedAgain).get(key) ?? 'resolved';
  };
}

export function followFindings({ findings, clusters }: EvaluatedTimeline, cluster: ClusterRecord): FindingHistory {
  let last: LoadedState | undefined;
  let open: TrackedFinding[] = [];
  let critical: [string, TrackedFinding][] = [];
  /** Critical with no exception ever since before the span, so that the report before has listed them. */
  let alreadyReported = new Set<string>();
  const unapproved = new Map<string, { day: string; policy: string }>();
  const ended = new Map<string, SpanFinding>();

  async function moveTo(state: LoadedState): Promise<void> {
    const risks = state.findings.filter(({ closed, accepted }) => !closed && !accepted);
    const gone = absentFrom(risks, open, (finding) => finding);
    if (last && gone.length > 0) {
      const retiredWith = state.cluster.retired
        ? [cluster]
        : clusters.filter(({ retired }) => retired?.at === state.from);
      const whyClosed = closureReasons(findings.evaluator.objects, last, state, retiredWith);
      for (const finding of gone) {
        const closed = {
          ...finding,
          unconfirmed: undefined,
          closed: { at: state.from, how: await whyClosed(finding) },
        };
        ended.set(findingKey(finding), { ...findings.triageClosed(cluster, closed, last), retiredWith });
      }
    }
    open = risks;
    critical = open.filter(({ severity }) => severity === 'critical').map((finding) => [findingKey(finding), finding]);
  }

  function checkApprovals({ cluster: then, policy, asOf, day }: LoadedState): void {
    const [triage, policyDay] = [findings.triage(policy), toDay(asOf, policy.policy.timeZone)];
    const stillReported = new Set<string>();
    for (const [key, finding] of critical) {
      const first = unapproved.get(key);
      if (first && first.day !== day?.day) continue;
      if (triage.isExcepted(then, finding, policyDay)) {
        // An approval that is recorded later on the same day counts for that day.
        if (first?.policy !== policy.hash) unapproved.delete(key);
      } else if (!day || alreadyReported.has(key)) stillReported.add(key);
      else unapproved.set(key, { day: day.day, policy: policy.hash });
    }
    alreadyReported = stillReported;
  }

  return {
    async add(state) {
      const hasMoved = state.findings !== last?.findings || state.cluster.retired;
      if (hasMoved) await moveTo(state.cluster.retired ? { ...state, findings: [] } : state);
      if (hasMoved || state.day !== last?.day || state.policy !== last.policy) checkApprovals(state);
      last = state;
    },
    finish: () => ({ closed: absentFrom(open, [...ended.values()], ({ finding }) => finding), unapproved }),
  };
}

/** A cluster's findings at the end of a timeline, then those that closed within it. Call it once a cluster. */
export function spanFindings(
  { findings }: EvaluatedTimeline,
  cluster: ClusterRecord,
  atEnd: TrackedFinding[],
  { closed, unapproved }: PastFindings,
): SpanFinding[] {
  const open = cluster.retired ? [] : atEnd.filter((finding) => !finding.closed);
  return [...findings.triageOpen(cluster, open), ...closed].map((triaged) => {
    const isStillSo = !triaged.finding.closed && triaged.finding.severity === 'critical' && isOpen(triaged);
    const first = unapproved.size > 0 && !isStillSo && unapproved.get(findingKey(triaged.finding));
    return first ? { ...triaged, unapprovedOn: first.day } : triaged;
  });
}
