import type { VNode } from 'preact';
import { clustersBySentence } from '../../rbac/collections.ts';
import { formatList } from '../../rbac/describe.ts';
import { ALL_SERVICE_ACCOUNTS, AUTHENTICATED, type Subject, subjectKind, UNAUTHENTICATED } from '../../rbac/subject.ts';
import type { MemberInterval } from '../../timeline/people.ts';
import type { TimelineDay } from '../../timeline/states.ts';
import type { Model } from './model.ts';
import { ApprovalBadge, Some, SubjectLink, Text } from './parts.tsx';
import type { Query } from './query.ts';
import { approvalRank, groupMembers, type Held, type Holder, isUnapproved, worstApproval } from './select.ts';
import { describeLimit, fullControl } from './sheets.ts';

export interface OnDay {
  model: Model;
  query: Query;
  day: TimelineDay;
}

/** Who is in a group that has no members on record. */
export function describeUnlisted(group: Subject): string {
  if (group === AUTHENTICATED) return 'Everyone who can log in';
  if (group === UNAUTHENTICATED) return 'Anyone, without logging in';
  if (group === ALL_SERVICE_ACCOUNTS) return 'Every program in the cluster';
  if (group.startsWith(`${ALL_SERVICE_ACCOUNTS}:`)) return 'Every program in that namespace';
  return 'Members not on record';
}

export function memberNote({ left, from, until }: MemberInterval, model: Model, day: TimelineDay): string {
  const notes = [
    left && 'has left the company',
    from > day.start && `on record from ${model.time(from)}`,
    until && until <= day.end && `until ${model.time(until)}`,
  ].filter(Boolean);
  return notes.length > 0 ? ` (${notes.join('; ')})` : '';
}

export function Members({ model, query, day, members }: OnDay & { members: MemberInterval[] }): VNode {
  // Whoever was searched for must not be among those folded away.
  const search = query.search.trim().toLowerCase();
  const rank = ({ member, left }: MemberInterval): number =>
    search && member.toLowerCase().includes(search) ? 0 : left ? 1 : 2;
  const draw = (interval: MemberInterval): VNode => (
    <>
      <SubjectLink subject={interval.member} query={query} bare />
      {memberNote(interval, model, day)}
    </>
  );
  return <Some items={members.toSorted((a, b) => rank(a) - rank(b))} most={8} draw={draw} />;
}

/** What sets a grant apart on this day, if it was not simply held throughout. */
export function describeTiming({ grant }: Held, model: Model, day: TimelineDay): string {
  const { seen, from, until, end, after, created } = grant;
  const dated = created && seen === from ? `; its binding is dated ${model.time(created)}` : '';
  if (from > day.end) return `First seen ${model.time(from)}${dated}`;
  const ended = { removed: 'Gone by', retired: 'Cluster retired', changed: 'Changed by' };
  const notes = [
    from >= day.start && after && `${seen === from ? 'First seen' : 'As changed by'} ${model.time(from)}`,
    end && until && until <= day.end && `${ended[end]} ${model.time(until)}`,
  ];
  return notes.filter(Boolean).join('. ');
}

function describeScopes(held: Held[]): string {
  const namespaces = held.flatMap(({ grant }) => grant.namespace ?? []);
  if (namespaces.length < held.length) return 'All of';
  return `${namespaces.length > 1 ? 'Namespaces' : 'Namespace'} ${formatList(namespaces, 12)} in`;
}

function describePlaces(held: Held[]): string[] {
  const byCluster = [...Map.groupBy(held, ({ grant }) => grant.cluster)].map(([cluster, own]) => ({ cluster, own }));
  const byScope = clustersBySentence(byCluster, ({ own }) => [describeScopes(own)]);
  return byScope.map(([scope, clusters]) => `${scope} ${formatList(clusters, 12)}`);
}

/** What the question itself does not already say of a grant. */
function describeReach({ grant, risks }: Held, { model, query }: OnDay): string {
  const whole = fullControl(grant.risks);
  if (whole) return model.titleOf(whole.check);
  if (risks[0]?.uncertain) return describeLimit(risks[0]);
  const described = risks.map((risk) => {
    const title = risk.check === query.risk ? '' : model.titleOf(risk.check);
    return [title, describeLimit(risk)].filter(Boolean).join(', ');
  });
  return formatList(described, 4, '; ') || (query.risk ? '' : grant.allows);
}

const MOST_WAYS = 12;

/** A subject's rows. The same role on the same approval is one row, however many clusters and namespaces have it. */
export function holderRows({ subject, held }: Holder, on: OnDay): VNode[] {
  const { model, query, day } = on;
  const clusters = new Set(held.map(({ grant }) => grant.cluster));
  const members = groupMembers(model, subject, clusters, day);
  const ways = [
    ...Map.groupBy(held, (each) =>
      JSON.stringify([each.grant.role, each.grant.claim, each.risks, describeTiming(each, model, day)]),
    ).values(),
  ]
    .map((same) => ({ same, approval: worstApproval(same[0].risks) }))
    .sort((a, b) => approvalRank(a.approval) - approvalRank(b.approval));
  const shown = ways.slice(0, MOST_WAYS);
  return shown.map(({ same, approval }, index) => {
    const [{ grant }] = same;
    return (
      <tr>
        {index === 0 && (
          <th scope="rowgroup" rowSpan={shown.length}>
            <SubjectLink subject={subject} query={query} />
            {members.length > 0 && <Members {...on} members={members} />}
            {subjectKind(subject) === 'group' && members.length === 0 && <small>{describeUnlisted(subject)}</small>}
            {ways.length > shown.length && (
              <small>{ways.length - shown.length} more rows are in its timeline and the CSV.</small>
            )}
          </th>
        )}
        <td>
          <Some items={describePlaces(same)} most={4} draw={(place) => <Text>{place}</Text>} />
          <Text more={describeTiming(same[0], model, day)} />
        </td>
        <td>
          <Text more={describeReach(same[0], on)}>{grant.role}</Text>
        </td>
        <td>
          <ApprovalBadge approval={approval} />
          <Text more={isUnapproved(approval) && grant.claim} />
        </td>
      </tr>
    );
  });
}
