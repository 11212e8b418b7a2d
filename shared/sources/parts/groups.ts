import { sortedSet } from '../../rbac/collections.ts';
import type { Group } from '../../rbac/snapshot.ts';
import { byNamespaceAndName, textsAt } from '../fields.ts';
import type { PartReader } from './part.ts';

export const OPENSHIFT_USERS = 'user.openshift.io';

export const GROUPS: PartReader<'groups', Group> = {
  part: 'groups',
  kinds: [{ kind: 'Group', group: OPENSHIFT_USERS, plural: 'groups', namespaced: false }],
  reduce: ({ name, body }) => ({ name, users: sortedSet(textsAt(body.users, 'users')) }),
  assemble: (groups) => groups.toSorted(byNamespaceAndName),
};
