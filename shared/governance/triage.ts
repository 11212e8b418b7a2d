import { hash } from 'node:crypto';
import { findingKey } from '../checks/finding.ts';
import { addToDay, daysBetween, endOfDay, toDay } from '../input/dates.ts';
import { fits, fitsAny } from '../input/pattern.ts';
import { compareText, groupBy, remembered } from '../rbac/collections.ts';
import { approvalRules, departedParties, exceptionProblems, isOwnAccess } from './approval.ts';
import { ownersIn } from './owners.ts';
import { isCalled, type Named, type Policy } from './policy.ts';
import type { Exception } from './register.ts';
import { hasWidened, type TrackedFinding } from './tracking.ts';

/** Most urgent first. */
export const STATUSES = ['fix-now', 'fix-by', 'note', 'excepted', 'standard', 'stock'] as const;
export type Status = (typeof STATUSES)[number];

export const EXCEPTION_STATES = ['invalid', 'expired', 'expiring', 'active', 'unused'] as const;

export function isOpen({ status }: { status: Status }): boolean {
  return status === 'fix-now' || status === 'fix-by' || status === 'note';
}

export interface ClusterIdentity extends Named {
  id: string;
}

/** A finding under a policy and a clock. A closed one has the status that it would have if it were still there. */
export interface TriagedFinding {
  finding: TrackedFinding;
  cluster: ClusterIdentity;
  status: Status;
  owner: string | null;
  /** The last day for a high or medium finding. */
  due: string | null;
  /** The entry that covers it, or that would but for `lapse`. */
  exception?: Exception;
  lapse?: 'expired' | 'widened';
}

/** Stable from run to run, and through a rename of the cluster. */
export function findingId({ cluster, finding }: Pick<TriagedFinding, 'cluster' | 'finding'>): string {
  return hash('sha256', JSON.stringify([cluster.id, findingKey(finding)])).slice(0, 16);
}

export interface ExceptionStatus extends Exception {
  state: (typeof EXCEPTION_STATES)[number];
  /** Zero on its last day. */
  daysLeft: number | null;
  flags: string[];
  /** How many findings it names, and how many of those have outgrown it. */
  matches: number;
  widened: number;
}

export interface Triage {
  judge(cluster: ClusterIdentity, findings: TrackedFinding[]): TriagedFinding[];
  /** The register, soonest expiry first. An entry is unused if nothing judged so far matched it. */
  standings(): ExceptionStatus[];
}

interface RegisterMatch {
  entry: Exception;
  problems: string[];
  /** Access on record up to this instant is approved. */
  cutOff: string;
  matches: number;
  widened: number;
}

function names({ checks, namespaces }: Exception, { check, namespace }: TrackedFinding): boolean {
  return checks.includes(check) && (namespace === null ? namespaces.length === 0 : fitsAny(namespaces, namespace));
}

/** Returns a look-up of the entries for a subject, soonest expiry first. A drafted register has thousands, few with a pattern. */
function bySubject(tallies: RegisterMatch[]): (subject: string) => RegisterMatch[] {
  const literal = groupBy(tallies, ({ entry }) => (entry.subject.includes('*') ? null : entry.subject));
  return remembered((subject) =>
    [
      ...(literal.get(subject) ?? []),
      ...(literal.get(null) ?? []).filter(({ entry }) => fits(entry.subject, subject)),
    ].sort((a, b) => compareText(a.entry.expires, b.entry.expires) || a.entry.line - b.entry.line),
  );
}

export function triage(policy: Policy, now: Date): Triage {
  const zone = policy.timeZone;
  const today = toDay(now, zone);
  // Thousands of entries and findings share a few days, and working with one is slow.
  const daySeen = remembered((instant: string) => toDay(instant, zone));
  const endOf = remembered((day: string) => endOfDay(day, zone).toISOString());
  const rules = approvalRules(policy);
  const byId = groupBy(policy.register, ({ id }) => id);
  const tallies = policy.register.map((entry): RegisterMatch => {
    const [first = entry] = byId.get(entry.id) ?? [];
    const problems = exceptionProblems(entry, policy.exceptions, rules, today);
    if (first !== entry) problems.unshift(`line ${first.line} has the same id`);
    const dayEnd = problems.length > 0 ? '' : endOf(entry.approved);
    // A run that already held the entry proves that the approval came before whatever followed that same day.
    const seen = entry.recordedAt && daySeen(entry.recordedAt) === entry.approved ? entry.recordedAt : dayEnd;
    return { entry, problems, cutOff: seen, matches: 0, widened: 0 };
  });
  const entriesFor = bySubject(tallies.filter(({ problems }) => problems.length === 0));
  const dueAfter = (days: number): ((day: string) => string) => remembered((day) => addToDay(day, { days }));
  const dueDates = { high: dueAfter(policy.dueDays.high), medium: dueAfter(policy.dueDays.medium) };

  function dueOf({ severity, firstSeen }: TrackedFinding): string | null {
    return severity === 'high' || severity === 'medium' ? dueDates[severity](daySeen(firstSeen)) : null;
  }

  function coverOf(
    finding: TrackedFinding,
    appliesHere: (entry: Exception) => boolean,
  ): Pick<TriagedFinding, 'exception' | 'lapse'> | undefined {
    let best: Pick<TriagedFinding, 'exception' | 'lapse'> | undefined;
    for (const tally of entriesFor(finding.subject)) {
      const { entry } = tally;
      if (!names(entry, finding) || !appliesHere(entry)) continue;
      if (entry.approvers.some((each) => isOwnAccess(rules, each, finding.subject))) continue;
      const lapse = entry.expires < today ? 'expired' : hasWidened(finding, tally.cutOff) ? 'widened' : undefined;
      if (!finding.closed) tally.matches++;
      if (!finding.closed && hasWidened(finding, tally.cutOff)) tally.widened++;
      if (!best || (best.lapse && !lapse)) best = { exception: entry, lapse };
    }
    return best;
  }

  return {
    judge(cluster, findings) {
      const ownerOf = ownersIn(policy.teams, cluster);
      const appliesHere = remembered((entry: Exception) => isCalled(cluster, entry.clusters));
      return findings.map((finding): TriagedFinding => {
        const owner = ownerOf(finding);
        if (finding.accepted) return { finding, cluster, status: finding.accepted, owner, due: null };
        const cover = coverOf(finding, appliesHere);
        if (cover?.exception && !cover.lapse) {
          return { finding, cluster, status: 'excepted', owner: owner ?? cover.exception.owner, due: null, ...cover };
        }
        const due = dueOf(finding);
        const urgent = finding.severity === 'critical' || cover?.lapse === 'expired' || (due !== null && due < today);
        const status = urgent ? 'fix-now' : due ? 'fix-by' : 'note';
        return { finding, cluster, status, owner: owner ?? cover?.exception?.owner ?? null, due, ...cover };
      });
    },

    standings() {
      const standings = tallies.map(({ entry, problems, matches, widened }): ExceptionStatus => {
        const daysLeft = entry.expires ? daysBetween(today, entry.expires) : null;
        const left = daysLeft ?? 0;
        const running = matches === 0 ? 'unused' : left <= policy.exceptions.expiringDays ? 'expiring' : 'active';
        const state = problems.length > 0 ? 'invalid' : left < 0 ? 'expired' : running;
        return { ...entry, problems, state, daysLeft, flags: departedParties(entry, rules), matches, widened };
      });
      return standings.sort(
        (a, b) => (a.daysLeft ?? -1e6) - (b.daysLeft ?? -1e6) || a.owner.localeCompare(b.owner, 'en'),
      );
    },
  };
}
