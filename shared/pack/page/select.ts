import { compareText, memo, remembered } from '../../rbac/collections.ts';
import { type GrantId, reaches } from '../../rbac/grants.ts';
import { AUTHENTICATED, implicitGroups, type Subject, UNAUTHENTICATED } from '../../rbac/subject.ts';
import { overlaps } from '../../timeline/intervals.ts';
import type { MemberInterval } from '../../timeline/people.ts';
import type { TimelineDay } from '../../timeline/states.ts';
import type { Approval, GrantInterval, Risk } from './data.ts';
import type { Model } from './model.ts';
import { clustersIn, INDIRECT, INDIRECT_CHECKS, type Query } from './query.ts';
import { APPROVAL_LABELS } from './sheets.ts';

// Nothing here reads a rule. The authorizer's answers were worked out when the pack was made; this only picks among them.

export type TimeRange = Pick<TimelineDay, 'start' | 'end'>;

/** Who held a name at some time, the latest last. */
export function peopleBehind(model: Model, subject: Subject, when: TimeRange): Subject[] {
  return model.peopleCalled(subject).flatMap((name) => (overlaps(name, when) ? name.person : []));
}

export function wholeTime({ days }: Model): TimeRange {
  return { start: days[0]?.start ?? '', end: days.at(-1)?.end ?? '' };
}

/** Each member once, as last seen in that time. */
export function groupMembers(model: Model, group: Subject, clusters: Set<string>, when: TimeRange): MemberInterval[] {
  const intervals = (model.byGroup.get(group) ?? []).filter(
    (interval) => overlaps(interval, when) && (interval.cluster === null || clusters.has(interval.cluster)),
  );
  return [...new Map(intervals.map((interval) => [interval.member, interval])).values()].sort((a, b) =>
    compareText(a.member, b.member),
  );
}

/**
 * Whether a row is in the chosen clusters and namespace, and fits the search. Searching for someone finds their groups
 * too, and those that everyone is in if `risky`, since otherwise "no match" would read as "no access".
 */
export function matcher(
  model: Model,
  query: Query,
  when: TimeRange,
): (row: Omit<GrantId, 'role'> & { cluster: string; role?: string }, risky: boolean) => boolean {
  const clusters = clustersIn(model, query);
  const [namespace, search] = [query.namespace.trim().toLowerCase(), query.search.trim().toLowerCase()];
  const known = new Map<string, boolean>();
  const fits = (text: string): boolean => memo(known, text, () => text.toLowerCase().includes(search));
  const named = search ? model.names.filter((name) => overlaps(name, when) && fits(name.subject)) : [];
  const people = new Set(named.map(({ person }) => person));
  const isFound = remembered(
    (subject: Subject) => fits(subject) || peopleBehind(model, subject, when).some((person) => people.has(person)),
  );
  const memberships = search ? model.members.filter((each) => overlaps(each, when) && isFound(each.member)) : [];
  const groups = Map.groupBy(memberships, ({ group }) => group);
  const implicit = new Set([
    AUTHENTICATED,
    UNAUTHENTICATED,
    ...(search ? model.subjects.filter(fits).flatMap(implicitGroups) : []),
  ]);
  return (row, risky) => {
    if (!clusters.has(row.cluster) || (namespace && !reaches(row, namespace))) return false;
    if (!search || isFound(row.subject) || fits(row.role ?? '')) return true;
    const member = groups.get(row.subject)?.some(({ cluster }) => cluster === null || cluster === row.cluster);
    return member || (risky && implicit.has(row.subject));
  };
}

/** A grant, with those of its risks that were asked about. */
export interface Held {
  grant: GrantInterval;
  risks: Risk[];
}

export interface Answer {
  /** Held at some time of the day, each as it last stood. */
  held: Held[];
  /** In no snapshot of the day, but new in the next one, so it may have been made before the day ended. */
  possible: Held[];
}

/** With no checks, every grant is wanted. */
export function answerOn(model: Model, query: Query, day: TimelineDay, checks: string[] | null): Answer {
  const matches = matcher(model, query, day);
  const asked = new Map<Risk[], Risk[]>();
  const latest = new Map<string, Map<number, Held>>();
  const possible: Held[] = [];
  const inForce = new Map(model.coverage.flatMap((row) => (row.day === day.day ? [[row.cluster, row.takenAt]] : [])));
  for (const grant of model.grants) {
    const onDay = overlaps(grant, day);
    const justAfter = grant.from > day.end && grant.after !== null && grant.after === inForce.get(grant.cluster);
    if (!onDay && !justAfter) continue;
    const risks = checks
      ? memo(asked, grant.risks, () => grant.risks.filter(({ check }) => checks.includes(check)))
      : grant.risks;
    if ((checks && risks.length === 0) || !matches(grant, risks.length > 0)) continue;
    // A holding's intervals come in order, so the day's own have been seen before the one after it.
    const holdings = memo(latest, grant.cluster, () => new Map<number, Held>());
    if (onDay) holdings.set(grant.holding, { grant, risks });
    else if (!holdings.has(grant.holding)) possible.push({ grant, risks });
  }
  return { held: [...latest.values()].flatMap((each) => [...each.values()]), possible };
}

export function checksFor(risk: string): string[] | null {
  return risk === INDIRECT ? INDIRECT_CHECKS : risk ? [risk] : null;
}

const ORDER = Object.keys(APPROVAL_LABELS);

/** Lower is worse. With no risk there is nothing to approve, which comes last. */
export function approvalRank(approval: Approval | undefined): number {
  return approval ? ORDER.indexOf(approval.kind) : ORDER.length;
}

export function isUnapproved(approval: Approval | undefined): boolean {
  return approvalRank(approval) < ORDER.indexOf('excepted');
}

export function worstApproval(risks: Risk[]): Approval | undefined {
  return risks.reduce<Approval | undefined>(
    (worst, { approval }) => (approvalRank(approval) < approvalRank(worst) ? approval : worst),
    undefined,
  );
}

export interface Holder {
  subject: Subject;
  held: Held[];
  approval: Approval | undefined;
}

/** Those whom nobody approved come first. */
export function groupByHolder(held: Held[], holderOf = (subject: Subject): Subject => subject): Holder[] {
  const holders = [...Map.groupBy(held, ({ grant }) => holderOf(grant.subject))].map(([subject, own]) => {
    const approvals = own.map(({ risks }) => worstApproval(risks));
    return { subject, held: own, approval: approvals.reduce((a, b) => (approvalRank(b) < approvalRank(a) ? b : a)) };
  });
  const order = ({ approval, subject }: Holder): number =>
    approvalRank(approval) * 2 + Number(subject.startsWith('serviceaccount:'));
  return holders.sort((a, b) => order(a) - order(b) || (a.subject < b.subject ? -1 : 1));
}
