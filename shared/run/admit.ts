import type { Objects } from '../ledger/objects.ts';
import { compareText } from '../rbac/collections.ts';
import type { Workload } from '../rbac/snapshot.ts';
import type { ClusterRecord, Manifest, SnapshotRecord } from '../records/fleet.ts';
import type { Reading } from '../sources/source.ts';
import type { Run } from './plan.ts';

/** Why a reading must not join this cluster's history, if it must not. */
export function whyRefused(
  { uid, kindsFound, kindsListed }: Omit<Reading, 'snapshot'>,
  before: ClusterRecord,
  run: Run,
): string | undefined {
  if (uid && before.uid && uid !== before.uid) {
    return (
      `This is not the cluster recorded as ${before.name}: its kube-system UID is ${uid}, not ${before.uid}. ` +
      'If it was rebuilt, retire the old one with `rbac-ledger cluster retire`. Otherwise give this one another name.'
    );
  }
  const lacking =
    before.snapshot?.kinds.filter((kind) => !kindsFound.includes(kind) && !kindsListed.includes(kind)) ?? [];
  if (lacking.length === 0 || run.allowMissingKinds) return undefined;
  return (
    `The input has no ${lacking.join(' or ')} at all, though the last snapshot had. ` +
    'Dump all four RBAC kinds, or pass --allow-missing-kinds if they are really gone.'
  );
}

const DUMPS_REMEMBERED = 24;

/** When each of a cluster's recent plain dumps counted as taken, by fingerprint, with this one if it is one. */
export function dumpsAfter(
  last: SnapshotRecord | null,
  { origin, takenAt }: Pick<Reading, 'origin' | 'takenAt'>,
): SnapshotRecord['dumps'] {
  if (origin.kind !== 'import' || !origin.plainDump) return last?.dumps;
  return Object.fromEntries(Object.entries({ ...last?.dumps, [origin.fingerprint]: takenAt }).slice(-DUMPS_REMEMBERED));
}

/** When a reading counts as taken. It was made after the plan saw `last`, whatever the clock says now. */
function effectiveTakenAt({ takenAt, origin }: Reading, last: SnapshotRecord | null): string {
  if (!last || (origin.kind === 'import' && origin.dated)) return takenAt;
  if (origin.kind === 'import') {
    const readAgain = last.origin.kind === 'import' && origin.fingerprint === last.origin.fingerprint;
    const known = readAgain ? last.takenAt : last.dumps?.[origin.fingerprint];
    if (known) return known;
  }
  return takenAt > last.takenAt ? takenAt : new Date(Date.parse(last.takenAt) + 1).toISOString();
}

/** A plain dump does not say which kinds were asked for, so a kind that it wholly lacks may only have been left out. */
async function withMissingKinds(objects: Objects, reading: Reading, known: Manifest): Promise<Reading> {
  const { snapshot, kindsFound, kindsListed } = reading;
  const gaps = { ...reading.gaps };
  if (![...kindsFound, ...kindsListed].includes('ClusterRoleBinding')) {
    gaps.rbac = 'The dump has no ClusterRoleBinding, though every cluster has some.';
  }
  const earlier = snapshot.workloads && known.workloads ? await objects.get(known.workloads) : [];
  const kinds = new Set(snapshot.workloads?.map(({ kind }) => kind));
  const unseen = earlier.filter(({ kind }) => !kinds.has(kind));
  if (unseen.length === 0) return { ...reading, gaps };
  gaps.workloads = `The dump has no ${[...new Set(unseen.map(({ kind }) => kind))].join(' or ')}, so those last seen stay on record.`;
  const order = ({ namespace, kind, name }: Workload): string => `${namespace}/${kind}/${name}`;
  const workloads = [...(snapshot.workloads ?? []), ...unseen].sort((a, b) => compareText(order(a), order(b)));
  return { ...reading, gaps, snapshot: { ...snapshot, workloads } };
}

/** A reading as it joins a cluster's history: never fresher, or more complete, than it is. */
export async function admit(
  objects: Objects,
  reading: Reading,
  last: SnapshotRecord | null,
  known: Manifest,
  run: Run,
): Promise<Reading> {
  const dated = { ...reading, takenAt: effectiveTakenAt(reading, last) };
  const mayLackKinds = reading.origin.kind === 'import' && reading.origin.plainDump && !run.allowMissingKinds;
  return mayLackKinds ? withMissingKinds(objects, dated, known) : dated;
}
