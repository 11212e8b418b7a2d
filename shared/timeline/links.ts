import { compareText } from '../rbac/collections.ts';
import type { Subject } from '../rbac/subject.ts';
import { type Interval, within } from './intervals.ts';
import type { MemberInterval, PeopleHistory } from './people.ts';

/** Joins intervals that touch or overlap. */
function union(intervals: Interval[]): Interval[] {
  const joined: Interval[] = [];
  for (const { from, until } of intervals.toSorted((a, b) => compareText(a.from, b.from))) {
    const last = joined.at(-1);
    if (!last || (last.until !== null && last.until < from)) joined.push({ from, until });
    else if (last.until !== null && (until === null || until > last.until)) last.until = until;
  }
  return joined;
}

/**
 * Returns when a subject held whatever is granted to a bound subject in a cluster: as itself, under another name of the
 * same person, or as a member. `history` and the evidence page both ask this.
 */
export function linksFrom(
  subject: Subject,
  peopleCalled: PeopleHistory['peopleCalled'],
  members: MemberInterval[],
): { memberships: MemberInterval[]; to(bound: Subject, cluster: string): Interval[] } {
  const own = peopleCalled(subject);
  const asName = (name: Subject): Interval[] =>
    peopleCalled(name).flatMap((other) =>
      own.flatMap((each) => (each.person === other.person && within(other, each)) || []),
    );
  const memberships = members.flatMap((member) =>
    asName(member.member).flatMap((named) => {
      const part = within(member, named);
      return part ? { ...member, ...part } : [];
    }),
  );
  const byGroup = Map.groupBy(memberships, ({ group }) => group);
  return {
    memberships,
    to: (bound, cluster) =>
      union([...asName(bound), ...(byGroup.get(bound)?.filter((each) => (each.cluster ?? cluster) === cluster) ?? [])]),
  };
}
