import { compareText, memo } from '../../rbac/collections.ts';
import { describeScope } from '../../rbac/describe.ts';
import { implicitGroups, type Subject, subjectName } from '../../rbac/subject.ts';
import { type Interval, overlaps, within } from '../../timeline/intervals.ts';
import { linksFrom } from '../../timeline/links.ts';
import type { MemberInterval } from '../../timeline/people.ts';
import type { Approval, GrantInterval, PackChange } from './data.ts';
import type { Model } from './model.ts';
import { wholeTime, worstApproval } from './select.ts';
import { describeApprovals } from './sheets.ts';

export interface SubjectEvent {
  /** Null for what was already so when the pack begins. */
  at: string | null;
  what: string;
  cluster: string;
  /** A role and its scope, or a group and its member. */
  about: string;
  /** The group, or the person's other name, to which it is granted. */
  through: Subject | null;
  detail: string;
  approval?: Approval;
}

function eventAbout(
  row: GrantInterval | PackChange,
  subject: Subject,
): Pick<SubjectEvent, 'cluster' | 'about' | 'through'> {
  return {
    cluster: row.cluster,
    about: `${row.role}, ${describeScope(row.namespace)}`,
    through: row.subject === subject ? null : row.subject,
  };
}

/** What happened to one unbroken holding of a grant, for someone who held it only during `link`. */
function holdingEvents(holding: GrantInterval[], link: Interval, subject: Subject, start: string): SubjectEvent[] {
  const whole = link.from <= start ? { ...link, from: '' } : link;
  const intervals = holding.filter((interval) => within(interval, whole));
  return intervals.flatMap((interval, index): SubjectEvent[] => {
    const { seen, after, from, until, end, bindings, managers, risks } = interval;
    const before = intervals[index - 1];
    const about = { ...eventAbout(interval, subject), approval: worstApproval(risks) };
    const made = managers ? `${bindings}, made by ${managers}` : bindings;
    const events: SubjectEvent[] = [];
    if (!before && whole.from > (holding[0]?.from ?? '')) {
      events.push({ ...about, at: link.from, what: 'Granted', detail: `On joining. ${made}` });
    } else if (!before) {
      events.push({
        ...about,
        at: seen,
        what: !seen ? 'Already held' : after ? 'Granted' : 'In first snapshot',
        detail: made,
      });
    } else if (JSON.stringify(worstApproval(before.risks)) !== JSON.stringify(about.approval)) {
      events.push({ ...about, at: from, what: 'Approval changed', detail: describeApprovals(risks) });
    } else if (before.bindings !== bindings) events.push({ ...about, at: from, what: 'Binding changed', detail: made });

    const ending = { ...about, approval: undefined, what: 'Removed', detail: '' };
    if (link.until !== null && (until === null || link.until <= until))
      events.push({ ...ending, at: link.until, detail: 'On leaving' });
    else if (end === 'removed') events.push({ ...ending, at: until });
    else if (end === 'retired') events.push({ ...ending, at: until, what: 'Cluster retired' });
    return events;
  });
}

function memberEvents(intervals: MemberInterval[], start: string): SubjectEvent[] {
  return intervals.flatMap((interval, index) => {
    const { cluster, group, member, from, until, left } = interval;
    const [before, after] = [intervals[index - 1], intervals[index + 1]];
    const about = {
      cluster: cluster ?? 'roster',
      about: `${subjectName(member)} in ${subjectName(group)}`,
      through: null,
      detail: left ? 'Has left the company' : '',
    };
    const what = before?.until === from ? 'Roster entry changed' : from > start ? 'Joined group' : 'Already a member';
    const ended = until && after?.from !== until ? [{ ...about, at: until, what: 'Left group' }] : [];
    return [{ ...about, at: from > start ? from : null, what }, ...ended];
  });
}

/** What happened to a subject's grants under any name, to its memberships, and to its groups' grants while it was in them. */
export function subjectEvents(model: Model, subject: Subject): SubjectEvent[] {
  const { start } = wholeTime(model);
  const { to, memberships } = linksFrom(subject, model.peopleCalled, model.members);
  const known = new Map<string, Interval[]>();
  const implicit = implicitGroups(subject);
  function linksTo(row: GrantInterval | PackChange): Interval[] {
    if (implicit.includes(row.subject) && 'risks' in row && row.risks.length > 0) return [{ from: '', until: null }];
    return memo(known, `${row.cluster} ${row.subject}`, () => to(row.subject, row.cluster));
  }
  const held = model.grants.filter((row) => linksTo(row).length > 0);
  const holdings = Map.groupBy(held, ({ cluster, holding }) => `${holding} ${cluster}`);
  const edits = model.changes.filter(
    (row) =>
      row.change === 'changed' && linksTo(row).some((link) => overlaps(link, { start: row.seenAt, end: row.seenAt })),
  );
  const people = Map.groupBy([...memberships, ...(model.byGroup.get(subject) ?? [])], ({ cluster, group, member }) =>
    JSON.stringify([cluster, group, member]),
  );
  return [
    ...[...people.values()].flatMap((each) => memberEvents(each, start)),
    ...[...holdings.values()].flatMap((each) =>
      linksTo(each[0]).flatMap((link) => holdingEvents(each, link, subject, start)),
    ),
    ...edits.map((row) => ({ ...eventAbout(row, subject), at: row.seenAt, what: 'Role changed', detail: row.detail })),
  ].sort((a, b) => compareText(a.at, b.at));
}
