import pMap from 'p-map';
import { leavingDates } from '../governance/policy.ts';
import { type Identities, resolveIdentities } from '../identity/identities.ts';
import type { Ref } from '../ledger/format.ts';
import { maxText, remembered, sortedSet } from '../rbac/collections.ts';
import { type Subject, userSubject } from '../rbac/subject.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import { type Interval, toIntervals } from './intervals.ts';
import { distinctName, type PolicyChange, policyHistory, type Timeline } from './timeline.ts';

export interface MemberInterval extends Interval {
  /** Null for the roster, which holds for every cluster. */
  cluster: string | null;
  group: Subject;
  /** As the roster or the Group object names them. */
  member: Subject;
  left: boolean;
}

/** For this time, a subject was one of a person's names. */
export interface NameInterval extends Interval {
  subject: Subject;
  person: Subject;
}

/** Who was who, and in which groups, over a timeline. */
export interface PeopleHistory {
  /**
   * Whose name a subject was. A roster often learns of a name late, or drops one early, so the first person counts from
   * the start and the last to the end. A subject that no roster knows stands for itself.
   */
  peopleCalled(subject: Subject): NameInterval[];
  /** Every name that a roster gave. */
  names: Subject[];
  rosterMembers: MemberInterval[];
  /** The members of a cluster's OpenShift Groups. */
  clusterMembers(cluster: ClusterRecord): Promise<MemberInterval[]>;
}

type Membership = Omit<MemberInterval, keyof Interval>;

function memberships(cluster: string | null, { members }: Identities, { personBehind }: Identities): Membership[] {
  return [...members].flatMap(([group, users]) =>
    users.map((member) => ({ cluster, group, member, left: personBehind(member)?.left ?? false })),
  );
}

/** A roster also changes by itself, when a leaving date in it passes. */
async function withLeavingDates({ view }: Timeline, history: PolicyChange[]): Promise<PolicyChange[]> {
  const all: PolicyChange[] = [];
  for (const [at, change] of history.entries()) {
    all.push(change);
    const end = history[at + 1]?.from ?? view.time.toISOString();
    for (const from of leavingDates(change.policy.policy).filter((date) => date > change.from && date < end))
      all.push({ ...change, from, policy: await view.index.policy(change.policy.hash, from) });
  }
  return all;
}

export async function peopleHistory(timeline: Timeline): Promise<PeopleHistory> {
  const { ledger } = timeline.view;
  const policies = (await withLeavingDates(timeline, await policyHistory(timeline))).filter(
    ({ policy }, at, all) => policy.checksHash !== all[at - 1]?.policy.checksHash,
  );
  const rosters = policies.map(({ from, policy }) => ({
    from,
    identities: resolveIdentities(policy.policy.checks.roster),
  }));
  const start = rosters[0]?.from ?? '';
  const people = policies.flatMap(({ policy }) => policy.policy.checks.roster ?? []);
  const toSubject = (name: string): Subject => (name.startsWith('arn:') ? `iam:${name}` : userSubject(name));

  /** The last name under which the rosters, one after another, list a person. A new one keeps the old as an alias. */
  function latestName(subject: Subject, position: number): Subject {
    let name = subject;
    for (const { identities } of rosters.slice(position)) {
      if (!identities.personBehind(name)) break;
      name = identities.canonical(name);
    }
    return name;
  }

  function peopleCalled(subject: Subject): NameInterval[] {
    const steps = rosters.flatMap(({ from, identities }, at) =>
      identities.personBehind(subject) ? { from, items: [{ subject, person: latestName(subject, at) }] } : [],
    );
    const [first = { items: [{ subject, person: subject }] }, ...later] = steps;
    return toIntervals([{ ...first, from: start }, ...later]);
  }

  async function clusterMembers(record: ClusterRecord): Promise<MemberInterval[]> {
    const { id, retired } = record;
    const name = distinctName(timeline, record);
    const groupsIn = remembered(async (manifest: Ref<'snapshot'>) => (await ledger.get(manifest)).groups);
    const hashes = await pMap(
      timeline.snapshots.get(id) ?? [],
      async ({ takenAt, manifest }) => ({ from: maxText(takenAt, start), hash: await groupsIn(manifest) }),
      { concurrency: 8 },
    );
    const changed = hashes.filter(({ hash }, at) => hash !== hashes[at - 1]?.hash);
    const groups = await pMap(
      changed,
      async ({ from, hash }) => ({ from, listed: resolveIdentities(null, hash && (await ledger.get(hash))) }),
      { concurrency: 8 },
    );
    const instants = sortedSet([...groups, ...rosters].map(({ from }) => from)).filter(
      (from) => !retired || from < retired.at,
    );
    const steps = instants.map((from) => {
      const cluster = groups.findLast((each) => each.from <= from);
      const roster = rosters.findLast((each) => each.from <= from);
      return { from, items: cluster && roster ? memberships(name, cluster.listed, roster.identities) : [] };
    });
    return toIntervals(retired ? [...steps, { from: retired.at, items: [] }] : steps);
  }

  return {
    peopleCalled: remembered(peopleCalled),
    names: sortedSet(people.flatMap(({ user, aliases }) => [userSubject(user), ...aliases.map(toSubject)])),
    rosterMembers: toIntervals(
      rosters.map(({ from, identities }) => ({ from, items: memberships(null, identities, identities) })),
    ),
    clusterMembers,
  };
}
