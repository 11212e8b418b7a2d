import { diffExpiries } from '../guardrails/expiry-diff.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { Objects } from '../ledger/objects.ts';
import type { SideChanges } from '../queries/describe-changes.ts';
import { type Counts, type Diff, diffAccess, noCounts } from '../rbac/diff.ts';
import { ACCESS_PARTS, buildAccess } from '../rbac/grants.ts';
import { narrowedToChanges } from '../rbac/narrowing.ts';
import type { Part, Snapshot } from '../rbac/snapshot.ts';
import { type ClusterRecord, loadParts, type Manifest, type SnapshotRecord } from '../records/fleet.ts';
import type { Taken } from '../records/run-record.ts';
import { momentAt } from '../records/snapshot-order.ts';
import { putChanges } from '../records/stored-changes.ts';
import type { Reading } from '../sources/source.ts';
import { membersBetween } from '../timeline/side-changes.ts';
import { dumpsAfter } from './admit.ts';
import { evaluateSnapshot, stillHolds } from './evaluate.ts';
import { followGuardrails } from './guardrail-step.ts';
import type { Run } from './plan.ts';

/** A reading whose parts are in the store. */
export interface Collected extends Omit<Reading, 'snapshot'> {
  parts: Manifest;
  platform: SnapshotRecord['platform'];
}

export interface Assessed {
  taken: Taken;
  record: Omit<SnapshotRecord, 'run'>;
}

async function predecessor(ledger: Ledger, { id }: ClusterRecord, takenAt: string): Promise<SnapshotRecord | null> {
  const head = await ledger.head();
  const moment = head && (await momentAt(ledger, head, { time: new Date(takenAt) }));
  return moment?.clusters.find((cluster) => cluster.id === id)?.snapshot ?? null;
}

/** The diff passes over most of what is kept, so that is whatever it does not account for. */
function countsOf(grants: number, diff?: Diff): Counts {
  const counts = diff?.counts ?? noCounts();
  return { ...counts, kept: grants - counts.added - counts.changed };
}

export interface Assessment {
  ledger: Ledger;
  objects: Objects;
  run: Run;
  before: ClusterRecord;
  collected: Collected;
  now: Date;
  /** The parts that are still in memory. */
  inHand?: Snapshot;
}

/** Diffs and checks a stored reading against the snapshot before it. */
export async function assess({ ledger, objects, run, before, collected, now, inHand }: Assessment): Promise<Assessed> {
  const { takenAt, origin, gaps, kindsFound: kinds } = collected;
  const late = takenAt < (before.snapshot?.takenAt ?? '');
  const last = late ? await predecessor(ledger, before, takenAt) : before.snapshot;
  const lastParts = last ? await objects.get<Manifest>(last.manifest) : {};

  const carriedParts = (Object.keys(lastParts) as Part[]).filter((part) => !collected.parts[part]);
  const carried = Object.fromEntries(carriedParts.map((part) => [part, last?.carried[part] ?? last?.takenAt]));
  const parts: Manifest = Object.fromEntries(Object.entries({ ...lastParts, ...collected.parts }).sort());
  const manifest = await objects.put('snapshot', parts, [last?.manifest]);
  const facts = {
    takenAt,
    origin,
    manifest,
    kinds,
    gaps,
    carried,
    dumps: dumpsAfter(last, collected),
    platform: collected.platform ?? last?.platform ?? null,
  };
  const taken = (grants: number, diff?: Diff, changes: string | null = null): Taken => ({
    status: late ? 'late' : last ? 'compared' : 'baseline',
    takenAt,
    origin,
    manifest,
    counts: countsOf(late ? 0 : grants, diff),
    changes,
    previousAt: late ? null : (last?.takenAt ?? null),
  });

  const sameInputs = manifest === last?.manifest && JSON.stringify(carried) === JSON.stringify(last.carried);
  if (sameInputs && stillHolds(last.judgement, run.policy, before, now)) {
    return {
      taken: taken(last.grants),
      record: { ...facts, grants: last.grants, memory: last.memory, judgement: last.judgement },
    };
  }

  const snapshot = { ...(await loadParts(objects, parts, inHand && carriedParts)), ...inHand };
  const access = buildAccess(snapshot);
  const changed = last && !late && ACCESS_PARTS.some((part) => parts[part] !== lastParts[part]);
  const ends = changed ? narrowedToChanges(await loadParts(objects, lastParts, ACCESS_PARTS), snapshot) : [];
  const [earlier, later] = ends.map(buildAccess);
  const diff = earlier && later && diffAccess(earlier, later);
  const changes = await putChanges(objects, diff?.grants ?? []);
  const { memory, guardrails } = await followGuardrails(objects, last, lastParts, {
    snapshot,
    parts,
    carried: carriedParts,
    takenAt,
  });
  const side: SideChanges = {
    guardrails: late ? [] : guardrails,
    expiries: earlier && later ? diffExpiries(earlier, later) : [],
    members: late ? [] : await membersBetween(objects, lastParts, parts, access),
  };
  const sideChanges = Object.values(side).some((each) => each.length > 0)
    ? await objects.put('side-changes', side)
    : undefined;
  const judgement = await evaluateSnapshot(objects, {
    cluster: before,
    snapshot,
    access,
    record: { ...facts, memory },
    before: last,
    policy: run.policy,
    now,
  });
  return {
    taken: { ...taken(access.grants.length, diff, changes), sideChanges },
    record: { ...facts, grants: access.grants.length, memory, judgement },
  };
}
