import { findingKey } from '../checks/finding.ts';
import { FLEET_CHECKS } from '../checks/fleet.ts';
import type { Closure, TrackedFinding } from '../governance/tracking.ts';
import type { ClusterIdentity, TriagedFinding } from '../governance/triage.ts';
import { toDay } from '../input/dates.ts';
import type { Objects } from '../ledger/objects.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import { getFindings } from '../records/stored-findings.ts';
import { evaluateStored } from '../run/evaluate.ts';
import { fleetClosures } from '../run/evaluate-fleet.ts';
import type { LoadedState } from './load-states.ts';
import type { EvaluatedTimeline } from './states.ts';

export interface SpanFinding extends TriagedFinding {
  /** For one that came and went within the span: the first day on which it was critical and no exception covered it. */
  unapprovedOn?: string;
  /** The clusters whose retirement closed it. For a check across the fleet, those may be others than its own. */
  retiredWith?: ClusterIdentity[];
}

/** Follows one cluster's findings through its states. */
export interface FindingHistory {
  add(state: LoadedState): Promise<void>;
  /** The findings that closed within the span, and are not open at its end. */
  closed(): SpanFinding[];
  /** The findings of the last state, then those that closed within the span. Call it once. */
  finish(): SpanFinding[];
}

function closuresIn(findings: TrackedFinding[], since: string): Map<string, Closure | undefined> {
  return new Map(
    findings.flatMap((finding) =>
      finding.closed && finding.closed.at >= since ? [[findingKey(finding), finding.closed.how]] : [],
    ),
  );
}

/** Returns why a finding of one state is not open in the next. */
function closureReasons(
  objects: Objects,
  before: LoadedState,
  after: LoadedState,
): (gone: TrackedFinding) => Promise<Closure> {
  const [earlier, later] = [before.cluster.snapshot, after.cluster.snapshot];
  const recorded = closuresIn(after.findings, earlier.takenAt);
  const acrossFleet = fleetClosures(before.policy.policy, after.policy.policy);
  let checkedAgain: Promise<Map<string, Closure | undefined>> | undefined;
  return async (gone) => {
    const key = findingKey(gone);
    if (after.cluster.retired || recorded.get(key) === 'retired') return 'retired';
    if (FLEET_CHECKS.some(({ id }) => id === gone.check)) return acrossFleet(gone);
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
  let open = new Map<string, TrackedFinding>();
  /** The keys of the findings that have been open without a break since before the span. */
  const older = new Set<string>();
  let newCritical: [string, TrackedFinding][] = [];
  const unapprovedOn = new Map<string, string>();
  const ended = new Map<string, SpanFinding>();

  async function moveTo(state: LoadedState): Promise<void> {
    const risks = state.findings.filter(({ closed, accepted }) => !closed && !accepted);
    const next = new Map(risks.map((finding) => [findingKey(finding), finding]));
    const gone = [...open].filter(([key]) => !next.has(key));
    if (last && gone.length > 0) {
      const whyClosed = closureReasons(findings.evaluator.objects, last, state);
      const retiredWith = state.cluster.retired
        ? [cluster]
        : clusters.filter(({ retired }) => retired?.at === state.from);
      for (const [key, finding] of gone) {
        const closure = { at: state.from, how: await whyClosed(finding) };
        ended.set(key, {
          ...findings.triageClosed(cluster, { ...finding, unconfirmed: undefined, closed: closure }, last),
          retiredWith,
        });
        older.delete(key);
      }
    }
    if (!state.day) for (const key of next.keys()) older.add(key);
    open = next;
    newCritical = [...open].filter(([key, { severity }]) => severity === 'critical' && !older.has(key));
  }

  /** An approval that is recorded later on the same day counts for that day. */
  function checkApprovals({ cluster: then, policy, asOf }: LoadedState): void {
    if (newCritical.length === 0) return;
    const day = toDay(asOf, policy.policy.timeZone);
    newCritical = newCritical.filter(([key]) => (unapprovedOn.get(key) ?? day) === day);
    for (const [key, finding] of newCritical) {
      if (findings.triage(policy).isExcepted(then, finding, day)) unapprovedOn.delete(key);
      else unapprovedOn.set(key, day);
    }
  }

  const closed = (): SpanFinding[] =>
    [...ended].flatMap(([key, triaged]) => (open.has(key) ? [] : { ...triaged, unapprovedOn: unapprovedOn.get(key) }));
  return {
    closed,
    async add(state) {
      if (state.findings !== last?.findings || state.cluster.retired)
        await moveTo(state.cluster.retired ? { ...state, findings: [] } : state);
      checkApprovals(state);
      last = state;
    },
    finish() {
      const current = cluster.retired ? [] : (last?.findings.filter(({ closed }) => !closed) ?? []);
      return [...findings.triageOpen(cluster, current), ...closed()];
    },
  };
}
