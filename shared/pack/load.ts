import pMap, { pMapIterable } from 'p-map';
import { PERMISSION_CHECKS } from '../checks/risks.ts';
import type { TrackedFinding } from '../governance/tracking.ts';
import { decodeObject, objectKey } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type Objects, readRequired } from '../ledger/objects.ts';
import { memo } from '../rbac/collections.ts';
import { ACCESS_PARTS, type Access, buildAccess } from '../rbac/grants.ts';
import type { Part, Snapshot } from '../rbac/snapshot.ts';
import { loadParts, type Manifest } from '../records/fleet.ts';
import { getFindings } from '../records/stored-findings.ts';
import type { Stage } from './stages.ts';

/** Workloads change daily, and bear on who may do what only through the findings. */
const DECIDING_PARTS: Part[] = [
  ...ACCESS_PARTS,
  'groups',
  'server',
  ...PERMISSION_CHECKS.flatMap(({ uses = [] }) => uses),
];

/** Whatever is the same as in the stage before is the same object. */
export interface Loaded {
  stage: Stage;
  parts: Manifest;
  /** Only the parts that decide who may do what. */
  snapshot: Snapshot;
  access: Access;
  findings: TrackedFinding[];
}

interface Fetched extends Pick<Loaded, 'stage' | 'parts'> {
  objects: Pick<Objects, 'get'>;
}

/**
 * Reads each stage's new files ahead of their turn, since waiting for S3 one file at a time would take most of a pack's
 * time. They stay compressed until asked for. Every part is read, because what is read goes into the pack as evidence.
 */
function fetchAhead(ledger: Ledger, stages: Stage[]): AsyncIterable<Fetched> {
  const manifests = new Map<string, Promise<Manifest>>();
  const partsOf = ({ record }: Stage): Promise<Manifest> =>
    memo(manifests, record.manifest, () => ledger.get(record.manifest));
  const hashesOf = async (stage: Stage | undefined): Promise<string[]> =>
    stage ? [...Object.values(await partsOf(stage)), stage.record.judgement.findings] : [];
  async function fetch(stage: Stage, index: number): Promise<Fetched> {
    const [known, needed] = await Promise.all([hashesOf(stages[index - 1]), hashesOf(stage)]);
    const fresh = needed.filter((hash) => !known.includes(hash));
    const files = new Map(await pMap(fresh, async (hash) => [hash, await readRequired(ledger.store, objectKey(hash))]));
    function get<T>(hash: string): Promise<T> {
      const bytes = files.get(hash);
      return bytes ? decodeObject(objectKey(hash), bytes) : ledger.get(hash);
    }
    return { stage, parts: await partsOf(stage), objects: { get } };
  }
  return pMapIterable(stages, fetch, { concurrency: 16 });
}

export async function* loadStages(ledger: Ledger, stages: Stage[]): AsyncGenerator<Loaded> {
  let before: Loaded | undefined;
  for await (const { stage, parts, objects } of fetchAhead(ledger, stages)) {
    const { findings: hash } = stage.record.judgement;
    const moved = DECIDING_PARTS.filter((part) => parts[part] !== before?.parts[part]);
    const [fresh, findings] = await Promise.all([
      loadParts(objects, parts, moved),
      hash === before?.stage.record.judgement.findings ? before.findings : getFindings(objects, hash),
    ]);
    const gone = Object.fromEntries(moved.map((part) => [part, undefined]));
    const snapshot = before && moved.length === 0 ? before.snapshot : { ...before?.snapshot, ...gone, ...fresh };
    const access = before && !ACCESS_PARTS.some((part) => moved.includes(part)) ? before.access : buildAccess(snapshot);
    before = { stage, parts, snapshot, access, findings };
    yield before;
  }
}
