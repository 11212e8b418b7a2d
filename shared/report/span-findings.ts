import pMap from 'p-map';
import { findingKey } from '../checks/finding.ts';
import { supersededByFullControl } from '../checks/run-checks.ts';
import type { TrackedFinding } from '../governance/tracking.ts';
import { type TriagedFinding, triage } from '../governance/triage.ts';
import { groupBy } from '../rbac/collections.ts';
import { grantKey } from '../rbac/grants.ts';
import { lateSnapshots, type SnapshotRecord } from '../records/fleet.ts';
import { getFindings } from '../records/stored-findings.ts';
import { sightingsSince } from '../timeline/changes.ts';
import type { Findings } from '../timeline/findings.ts';
import { loadAccess } from '../timeline/step.ts';
import type { ReadCluster, View } from '../timeline/view.ts';

/** A late snapshot, and when the next one was taken. */
type Spell = SnapshotRecord & { cluster: string; until: string };

/** The late snapshots that were in force at some time after an instant, and were followed by another, oldest first. */
async function lateSpells(view: View, after: Date): Promise<Spell[]> {
  const late = await lateSnapshots(view.ledger, view.latest);
  if (late.length === 0) return [];
  // From the oldest of them, since a snapshot before the span may already have replaced it.
  const oldest = late.reduce((time, { snapshot }) => Math.min(time, Date.parse(snapshot.takenAt)), after.getTime());
  const sightings = await sightingsSince(view, new Date(oldest));
  const spells = late.flatMap(({ cluster, snapshot }) => {
    const until = sightings.get(cluster)?.find(({ takenAt }) => takenAt > snapshot.takenAt)?.takenAt;
    return until && new Date(until) > after ? { ...snapshot, cluster, until } : [];
  });
  return spells.sort((a, b) => Date.parse(a.takenAt) - Date.parse(b.takenAt));
}

/** The open findings of a late snapshot, as they would stand if it had come in its turn and they were not seen again. */
async function endedIn(
  { ledger }: View,
  spell: Spell,
  closing: SnapshotRecord,
  open: TrackedFinding[],
): Promise<TrackedFinding[]> {
  const { basis, skipped } = closing.judgement;
  const hasStandIn = supersededByFullControl(open);
  // Under another policy a finding may be missing though its access is still there.
  const remaining = basis === spell.judgement.basis ? [] : (await loadAccess(ledger, closing.manifest)).grants;
  const remains = new Set(remaining.map(grantKey));
  const found = await getFindings(ledger, spell.judgement.findings);
  return found.flatMap((finding): TrackedFinding | [] => {
    const { closed, accepted, check, subject, namespace, via } = finding;
    if (closed || accepted) return [];
    if (skipped.some((each) => each.check === check)) return { ...finding, unconfirmed: true };
    const isHeld = via.some(({ role }) => remains.has(grantKey({ subject, role, namespace })));
    const how = hasStandIn(finding) ? 'superseded' : isHeld ? 'policy' : 'resolved';
    return { ...finding, closed: { at: spell.until, how } };
  });
}

export interface SpanFindings {
  cluster: ReadCluster;
  findings: TriagedFinding[];
  /** As each late snapshot had them, which may be through other roles than at the end. */
  late: TrackedFinding[];
}

/**
 * Each cluster's findings at the view's end, and those that closed after an instant. No later snapshot carries on the
 * findings of one that came late, so they are added here.
 */
export async function* findingsAfter({ view, byCluster }: Findings, after: Date): AsyncGenerator<SpanFindings> {
  const spellsOf = groupBy(await lateSpells(view, after), ({ cluster }) => cluster);
  const instant = after.toISOString();
  for await (const { cluster, findings: all } of byCluster()) {
    const findings = all.filter(({ finding }) => !finding.closed || finding.closed.at > instant);
    const spells = (spellsOf.get(cluster.id) ?? []).filter(({ until }) => until <= cluster.snapshot.takenAt);
    if (spells.length === 0) {
      yield { cluster, findings, late: [] };
      continue;
    }
    const open = findings.flatMap(({ finding }) => (finding.closed ? [] : finding));
    const ended = await pMap(spells, (spell) => endedIn(view, spell, cluster.snapshot, open), { concurrency: 2 });
    const late = ended.flat();
    const byKey = new Map(findings.map(({ finding }) => [findingKey(finding), finding]));
    const added = new Map<string, TrackedFinding>();
    for (const finding of late) {
      const key = findingKey(finding);
      const known = added.get(key) ?? byKey.get(key);
      if (!known || (known.closed && known.closed.at < (finding.closed?.at ?? ''))) added.set(key, finding);
    }
    const rest = findings.filter(({ finding }) => !added.has(findingKey(finding)));
    yield { cluster, findings: rest.concat(triage(view.policy, view.time).judge(cluster, [...added.values()])), late };
  }
}
