import { fitsAny } from '../input/pattern.ts';
import { type Grant, heldThrough } from '../rbac/grants.ts';
import { MASTERS_ROLE } from '../rbac/iam.ts';
import { ALL_RESOURCES, covers } from '../rbac/rules.ts';
import {
  ALL_SERVICE_ACCOUNTS,
  ANONYMOUS,
  AUTHENTICATED,
  MASTERS,
  type Subject,
  subjectKind,
  subjectName,
  UNAUTHENTICATED,
} from '../rbac/subject.ts';
import { type Check, eachHolding, type Hit } from './check.ts';
import type { Holding, IndexedCluster } from './cluster.ts';
import { compareSeverity, type Severity } from './finding.ts';
import { worstRisk } from './risks.ts';
import { DEFAULT_SUBJECTS, defaultAccess, isDefaultGrant } from './stock.ts';

/** Grants beyond what everyone gets. Default grants are included, to be accepted as stock unless they were widened. */
function beyondDefaults({ subject, grants }: Holding): Grant[] {
  const usual = defaultAccess(subject);
  return grants.filter((grant) => isDefaultGrant(grant) || !covers(usual, grant.rules));
}

const ANONYMOUS_ACCESS: Check = {
  id: 'anonymous-access',
  title: 'Open to callers who have not logged in',
  severity: 'critical',
  consequence: 'Anyone who can reach the cluster has this access, with no login and no name in the log.',
  fix: 'Delete the binding to system:anonymous or system:unauthenticated, or restore the default role.',
  run: eachHolding(
    (holding) => [ANONYMOUS, UNAUTHENTICATED].includes(holding.subject) && { grants: beyondDefaults(holding) },
  ),
};

const EVERYONE_ACCESS: Check = {
  id: 'everyone-access',
  title: 'Granted to everyone',
  severity: 'medium',
  consequence: 'Every user or every application has this access. On GKE that can mean any Google account.',
  fix: 'Bind the role to the groups or accounts that need it.',
  run: eachHolding((holding, cluster) => {
    const { subject, namespace } = holding;
    const broad =
      subjectKind(subject) === 'group' && fitsAny(cluster.setting.identity.broadGroups, subjectName(subject));
    if (!broad && subject !== AUTHENTICATED && subject !== ALL_SERVICE_ACCOUNTS) return false;
    const grants = beyondDefaults(holding);
    const least: Severity = namespace !== null && grants.every(cluster.isReadOnly) ? 'low' : 'medium';
    return { grants, severity: [worstRisk(cluster, holding) ?? least, least].sort(compareSeverity)[0] };
  }),
};

const MASTERS_GROUP: Check = {
  id: 'masters-group',
  title: 'Member of system:masters',
  severity: 'critical',
  cis: '5.1.7',
  consequence: 'Has full control that no change to roles or bindings can take away.',
  fix: 'Take the identity out of system:masters, and give it a role through a binding or an access policy.',
  uses: ['awsAuth', 'accessEntries', 'groups'],
  run(cluster) {
    const mapped = eachHolding(({ grants }) => ({ grants: grants.filter(({ role }) => role === MASTERS_ROLE) }));
    const members = (cluster.identities.members.get(MASTERS) ?? []).map((subject): Hit => {
      const via = [{ role: MASTERS_ROLE, binding: MASTERS_ROLE, through: MASTERS }];
      const grant = { subject, role: MASTERS_ROLE, namespace: null, rules: [ALL_RESOURCES], bindings: [], via };
      return { subject, namespace: null, grants: [grant] };
    });
    return [...mapped(cluster), ...members];
  },
};

const UNKNOWN_POLICY: Check = {
  id: 'unknown-policy',
  title: 'Holds an access policy whose rules are not known',
  severity: 'high',
  consequence:
    "AWS does not tell programs what this policy allows, so none of this identity's other findings cover it.",
  fix: 'Read the policy in the EKS user guide, then replace it with a Kubernetes group and role, or record an exception.',
  uses: ['accessEntries'],
  run: eachHolding(({ grants }) => {
    const unknown = grants.filter((grant) => grant.doubt === 'unknown');
    return { grants: unknown, extent: unknown.map((grant) => grant.role) };
  }),
};

/** Identities that Kubernetes itself issues, though no default binding names them. */
const BUILT_IN = [
  ANONYMOUS,
  'user:system:node:*',
  'user:system:apiserver',
  'group:system:nodes',
  'group:system:bootstrappers',
  'group:system:bootstrappers:*',
  'group:system:serviceaccounts:*',
];

function isBuiltIn(subject: Subject): boolean {
  return DEFAULT_SUBJECTS.has(subject) || fitsAny(BUILT_IN, subject);
}

const FOREIGN_IDENTITY: Check = {
  id: 'foreign-identity',
  title: 'Not from the identity provider',
  severity: 'medium',
  consequence: "This login is outside the company's directory, so it is not closed when its holder leaves.",
  fix: 'Bind a user or group of the identity provider instead, or add the pattern to `identity` in the config.',
  run: eachHolding(({ subject }, { setting: { identity } }) => {
    const kind = subjectKind(subject);
    const patterns = kind === 'user' ? identity.users : kind === 'group' ? identity.groups : [];
    return patterns.length > 0 && !fitsAny(patterns, subjectName(subject)) && !isBuiltIn(subject);
  }),
};

function describeDeparture({ identities, setting }: IndexedCluster, subject: Subject): string | undefined {
  const person = identities.personBehind(subject);
  if (person) return person.left ? `The roster says that ${person.user} has left.` : undefined;
  const fromProvider = subjectKind(subject) === 'user' && fitsAny(setting.identity.users, subjectName(subject));
  return fromProvider && !isBuiltIn(subject) ? 'The roster does not list this user.' : undefined;
}

const DEPARTED_USER: Check = {
  id: 'departed-user',
  title: 'Belongs to someone who has left',
  severity: 'critical',
  consequence: 'A former colleague, or whoever gets their login next, still has this access.',
  fix: 'Remove the user from the binding or group. If they still work here, correct the roster.',
  uses: ['groups'],
  firesAt: ({ subject }, { identities }) => identities.personBehind(subject)?.leftAt,
  run(cluster) {
    if (!cluster.setting.roster) return [];
    // An OpenShift Group object goes on listing a leaver, whereas the directory's groups drop a closed account.
    const listed = new Map(cluster.snapshot.groups?.map(({ name, users }) => [`group:${name}`, users]));
    const hits = new Map<string, Hit>();
    for (const { subject: bound, namespace, grants } of cluster.holdings) {
      for (const subject of listed.get(bound)?.map((user): Subject => `user:${user}`) ?? [bound]) {
        const detail = describeDeparture(cluster, subject);
        if (!detail) continue;
        const key = `${namespace}/${subject}`;
        const held = grants.map((grant) => heldThrough(subject, grant));
        hits.set(key, { subject, namespace, grants: [...(hits.get(key)?.grants ?? []), ...held], detail });
      }
    }
    return [...hits.values()];
  },
};

const MOVED_USER: Check = {
  id: 'moved-user',
  title: 'Kept after a move to another team',
  severity: 'medium',
  consequence: 'Access from an earlier job adds up with that of the new one.',
  fix: "Remove the direct binding, and grant access through the new team's group.",
  run: eachHolding(({ subject, grants }, { identities }) => {
    const { moved, left, team } = identities.personBehind(subject) ?? {};
    if (!moved || left) return false;
    const madeSince = ({ bindings }: Grant): boolean =>
      bindings.length > 0 && bindings.every(({ created }) => !!created && Date.parse(created) > Date.parse(moved));
    const detail = `Moved ${team ? `to ${team} ` : ''}by ${moved.slice(0, 10)}.`;
    return { grants: grants.filter((grant) => !madeSince(grant)), detail };
  }),
};

export const HOLDER_CHECKS: Check[] = [
  ANONYMOUS_ACCESS,
  EVERYONE_ACCESS,
  MASTERS_GROUP,
  UNKNOWN_POLICY,
  FOREIGN_IDENTITY,
  DEPARTED_USER,
  MOVED_USER,
];
