import type { Access } from './grants.ts';
import type { Group } from './snapshot.ts';
import { type Subject, userSubject } from './subject.ts';

/** Someone joined or left an OpenShift Group that holds grants. */
export interface MemberChange {
  change: 'joined' | 'left';
  subject: Subject;
  group: Subject;
}

function membersOnlyIn(groups: Group[], others: Group[], change: MemberChange['change']): MemberChange[] {
  const known = new Map(others.map(({ name, users }) => [name, new Set(users)]));
  return groups.flatMap(({ name, users }) =>
    users.flatMap((user): MemberChange | [] =>
      known.get(name)?.has(user) ? [] : { change, subject: userSubject(user), group: `group:${name}` },
    ),
  );
}

/** There are no changes unless both snapshots have the Group objects. */
export function diffMembers(before: Group[] | undefined, after: Group[] | undefined, access: Access): MemberChange[] {
  if (!before || !after) return [];
  const changes = [...membersOnlyIn(after, before, 'joined'), ...membersOnlyIn(before, after, 'left')];
  return changes.filter(({ group }) => access.bySubject.has(group) || group === 'group:system:masters');
}
