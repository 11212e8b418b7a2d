import { compareText, groupBy } from '../../rbac/collections.ts';
import { describeScope } from '../../rbac/describe.ts';
import { implicitGroups, type Subject, subjectName } from '../../rbac/subject.ts';
import type { Approval, GrantInterval, MemberInterval, PackChange } from './data.ts';
import type { Model } from './model.ts';
import { overlaps, wholeTime, worstApproval } from './select.ts';
import { describeApprovals } from './sheets.ts';

export interface SubjectEvent {
  /** Null for what was already so when the pack begins. */
  at: string | null;
  what: string;
  cluster: string;
  /** A role and its scope, or a group and its member. */
  about: string;
  /** The group that holds it, if the subject does not. */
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

function holdingEvents(spells: GrantInterval[], subject: Subject): SubjectEvent[] {
  return spells.flatMap((spell, index): SubjectEvent[] => {
    const { seen, after, from, until, end, bindings, managers, risks } = spell;
    const before = spells[index - 1];
    const about = { ...eventAbout(spell, subject), approval: worstApproval(risks) };
    const made = managers ? `${bindings}, made by ${managers}` : bindings;
    const events: SubjectEvent[] = [];
    if (!before) {
      const what = !seen ? 'Already held' : after ? 'Granted' : 'In first snapshot';
      events.push({ ...about, at: seen, what, detail: made });
    } else if (JSON.stringify(worstApproval(before.risks)) !== JSON.stringify(about.approval)) {
      events.push({ ...about, at: from, what: 'Approval changed', detail: describeApprovals(risks) });
    } else if (before.bindings !== bindings) events.push({ ...about, at: from, what: 'Binding changed', detail: made });
    if (end === 'removed' || end === 'retired') {
      const what = end === 'removed' ? 'Removed' : 'Cluster retired';
      events.push({ ...about, approval: undefined, at: until, what, detail: '' });
    }
    return events;
  });
}

function memberEvents(spells: MemberInterval[], start: string): SubjectEvent[] {
  return spells.flatMap((spell, index) => {
    const { cluster, group, member, from, until, left } = spell;
    const [before, after] = [spells[index - 1], spells[index + 1]];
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

/** What happened to a subject's grants, to its memberships, and to its groups' grants while it was in them. */
export function eventsOf(model: Model, subject: Subject): SubjectEvent[] {
  const whole = wholeTime(model);
  const memberships = model.members.filter(
    ({ member, aliases }) => member === subject || aliases.includes(subjectName(subject)),
  );
  const groups = groupBy(memberships, ({ group }) => group);
  const implicit = implicitGroups(subject);
  const concerns = (row: GrantInterval | PackChange, start: string, end: string): boolean =>
    row.subject === subject ||
    (implicit.includes(row.subject) && 'risks' in row && row.risks.length > 0) ||
    (groups.get(row.subject) ?? []).some(
      (spell) => (spell.cluster ?? row.cluster) === row.cluster && overlaps(spell, { start, end }),
    );

  const spells = model.grants.filter((spell) => concerns(spell, spell.from, spell.until ?? whole.end));
  const edits = model.changes.filter((row) => row.change === 'changed' && concerns(row, row.previousAt, row.seenAt));
  const people = groupBy([...memberships, ...(model.byGroup.get(subject) ?? [])], ({ cluster, group, member }) =>
    JSON.stringify([cluster, group, member]),
  );
  return [
    ...[...people.values()].flatMap((each) => memberEvents(each, whole.start)),
    ...[...groupBy(spells, ({ cluster, holding }) => `${holding} ${cluster}`).values()].flatMap((each) =>
      holdingEvents(each, subject),
    ),
    ...edits.map((row) => ({ ...eventAbout(row, subject), at: row.seenAt, what: 'Role changed', detail: row.detail })),
  ].sort((a, b) => compareText(a.at, b.at));
}
