import pMap from 'p-map';
import { type Identities, resolveIdentities } from '../identity/identities.ts';
import { InputError } from '../input/errors.ts';
import { whoCan, whoCanInPart } from '../rbac/authorizer.ts';
import { compareText, sortedSet } from '../rbac/collections.ts';
import { formatList } from '../rbac/describe.ts';
import { ACCESS_PARTS, type Access, buildAccess, type Grant, reaches, type Via } from '../rbac/grants.ts';
import { type Question, type ResolvedQuestion, resolveQuestion } from '../rbac/resources.ts';
import type { Snapshot } from '../rbac/snapshot.ts';
import type { Subject } from '../rbac/subject.ts';
import { loadSnapshot, type ReadCluster } from '../records/fleet.ts';
import type { View } from '../timeline/view.ts';

interface AccessSnapshot {
  snapshot: Snapshot;
  access: Access;
  identities: Identities;
}

export async function loadForQuestions(view: View, cluster = onlyCluster(view)): Promise<AccessSnapshot> {
  const { ledger, policy } = view;
  const snapshot = await loadSnapshot(ledger, cluster.snapshot.manifest, [...ACCESS_PARTS, 'discovery', 'groups']);
  const identities = resolveIdentities(policy.checks.roster, snapshot.groups);
  return { snapshot, access: buildAccess(snapshot), identities };
}

/** The groups that the roster or OpenShift puts any of these in, under any of their names, other than those given. */
export function otherGroups(identities: Identities, subjects: Subject[]): Subject[] {
  return sortedSet(subjects.flatMap(identities.groupsOf)).filter((group) => !subjects.includes(group));
}

/** For questions that have one answer. */
export function onlyCluster({ expected, clusters, coverage }: View): ReadCluster {
  const names = expected.map(({ name }) => name);
  if (names.length > 1) throw new InputError(`Say which cluster with --cluster: ${formatList(names, 20)}.`);
  if (clusters[0]) return clusters[0];
  const reason = coverage[0]?.reason ?? '';
  throw new InputError(`${names[0] ?? 'The store'} has no snapshot to answer from. ${reason}`.trim());
}

export function unknownWordError({ unknown }: ResolvedQuestion): InputError {
  return new InputError(
    `No cluster serves, and no role names, the ${unknown}. Check the spelling; a custom resource can be written as NAME.GROUP.`,
  );
}

export type ScopedVia = Via & { namespace: string | null };

export function scopedBindings(grants: Grant[]): ScopedVia[] {
  return grants.flatMap(({ via, namespace }) => via.map((each) => ({ ...each, namespace })));
}

export interface AllowedSubject {
  cluster: string;
  subject: Subject;
  via: ScopedVia[];
  /** The people in a group, where they are known. */
  members?: Subject[];
  /** Only on these objects. */
  names?: string[];
  /** It rests on an access policy whose rules are not known, so it may or may not be allowed. */
  uncertain?: true;
}

interface WhoCanAnswer {
  resolved: ResolvedQuestion | undefined;
  subjects: AllowedSubject[];
  /** Those who can do it only in some namespace, or on some objects. */
  narrower: AllowedSubject[];
  /** The question's namespace, if no grant in any cluster names it. It may be misspelt. */
  unbound: string | null;
}

export async function whoCanAcross(view: View, question: Question): Promise<WhoCanAnswer> {
  const namespace = question.namespace || null;
  const answers = await pMap(
    view.clusters,
    async (cluster) => {
      const { snapshot, access, identities } = await loadForQuestions(view, cluster);
      const resolved = resolveQuestion(snapshot, question);
      const holder = (grants: [Grant, ...Grant[]], names?: string[]): AllowedSubject => ({
        cluster: cluster.name,
        subject: grants[0].subject,
        via: scopedBindings(grants),
        members: identities.members.get(grants[0].subject),
        names,
        uncertain: grants.every(({ doubt }) => doubt === 'unknown') || undefined,
      });
      const whole = Map.groupBy(whoCan(access, resolved.request), (grant) => grant.subject);
      const partial = whoCanInPart(access, resolved.request, resolved.namespaced).filter(
        ({ grant }) => !whole.has(grant.subject),
      );
      const bySubject = (a: AllowedSubject, b: AllowedSubject): number => compareText(a.subject, b.subject);
      return {
        resolved,
        bound: access.grants.some((grant) => grant.namespace !== null && reaches(grant, namespace)),
        subjects: [...whole.values()].map((grants) => holder(grants)).sort(bySubject),
        narrower: partial.map(({ grant, names }) => holder([grant], names)).sort(bySubject),
      };
    },
    { concurrency: 4 },
  );
  const resolved = (answers.find((each) => !each.resolved.unknown) ?? answers[0])?.resolved;
  if (resolved?.unknown) throw unknownWordError(resolved);
  return {
    resolved,
    subjects: answers.flatMap((each) => each.subjects),
    narrower: answers.flatMap((each) => each.narrower),
    unbound: resolved?.namespaced && !answers.some(({ bound }) => bound) ? namespace : null,
  };
}
