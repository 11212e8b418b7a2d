import { clusterOf } from '../../checks/cluster.ts';
import { PERMISSION_CHECKS } from '../../checks/risks.ts';
import { environmentOf, settingFor } from '../../governance/policy.ts';
import { triage } from '../../governance/triage.ts';
import { dayOf, timeOf } from '../../input/dates.ts';
import { objectKey } from '../../ledger/format.ts';
import { diffAccess } from '../../rbac/diff.ts';
import { ACCESS_PARTS, type Access, accessOf } from '../../rbac/grants.ts';
import type { Part, Snapshot } from '../../rbac/snapshot.ts';
import type { ChangeRow, ClusterSummary, GrantSpell, MemberSpell } from '../../report/page/data.ts';
import type { Packer } from '../../report/page/packed.ts';
import { describeChange } from '../../report/records/changes.ts';
import type { Origin } from '../../sources/source.ts';
import type { Recorded } from '../history/snapshots.ts';
import { policyHashes } from '../run/judge.ts';
import { type ClusterState, loadParts, type Manifest } from '../state/fleet.ts';
import { getFindings } from '../state/stored-findings.ts';
import type { Span } from './days.ts';
import { type PackFile, safeName } from './file.ts';
import { risksIn } from './risks.ts';
import { describeBindings, grantSpells, memberSpells } from './spells.ts';
import { type Stage, stagesOf } from './stages.ts';
import { yamlWriter } from './yaml.ts';

export interface Tables {
  grants: Packer<GrantSpell>;
  members: Packer<MemberSpell>;
  changes: Packer<ChangeRow>;
  clusters: ClusterSummary[];
}

interface Loaded {
  stage: Stage;
  parts: Manifest;
  snapshot: Snapshot;
  access: Access;
}

export function describeOrigin(origin: Origin): string {
  if (origin.kind === 'import') return `imported from ${origin.name}`;
  return `read from ${origin.server} as ${origin.user ?? 'an identity that the server did not name'}`;
}

/** Workloads change daily, and bear on who may do what only through the findings. */
const DECIDING_PARTS: Part[] = [
  ...ACCESS_PARTS,
  'groups',
  'server',
  ...PERMISSION_CHECKS.flatMap(({ uses = [] }) => uses),
];

/** Equal for two stages that must give the same grants and approvals. Only the register reads the clock. */
function basisOf({ stage: { record, policy, day }, parts }: Loaded): string {
  const today = dayOf(day.end, policy.timeZone);
  const terms = policy.register.map(({ approved, expires }) => [approved > today, expires < today]);
  return JSON.stringify([
    DECIDING_PARTS.map((part) => parts[part]),
    record.judgement.findings,
    policyHashes(policy).whole,
    terms,
  ]);
}

async function load({ view: { ledger } }: Span, stage: Stage, before: Loaded | undefined): Promise<Loaded> {
  if (before?.stage.record.manifest === stage.record.manifest) return { ...before, stage };
  const parts = await ledger.get<Manifest>(stage.record.manifest);
  const names = Object.keys(parts) as Part[];
  const fresh = await loadParts(
    ledger,
    parts,
    names.filter((part) => parts[part] !== before?.parts[part]),
  );
  const snapshot = { ...Object.fromEntries(names.map((part) => [part, before?.snapshot[part]])), ...fresh };
  const same = before && ACCESS_PARTS.every((part) => parts[part] === before.parts[part]);
  return { stage, parts, snapshot, access: same ? before.access : accessOf(snapshot) };
}

function addChanges(summary: ClusterSummary, table: Tables['changes'], before: Loaded, after: Loaded): void {
  const { counts, grants } = diffAccess(before.access, after.access);
  for (const change of ['added', 'removed', 'changed'] as const) summary[change] += counts[change];
  const when = { seenAt: after.stage.record.takenAt, previousAt: before.stage.record.takenAt };
  for (const grant of grants) {
    const { change, subject, role, namespace, via, managers = [] } = grant;
    const made = { bindings: describeBindings(via), managers: managers.join(', '), detail: describeChange(grant) };
    table.add({ cluster: summary.name, change, subject, role, namespace, ...when, ...made });
  }
}

/** A cluster that was production on any day counts as that throughout, so that no search for production misses it. */
function summaryOf({ days, view }: Span, cluster: ClusterState, name: string): ClusterSummary {
  const policies = [...days.flatMap(({ opening }) => opening?.policy ?? []), view.policy];
  const environments = policies.map(({ checks }) => environmentOf(checks, cluster));
  const environment = environments.includes('production') ? 'production' : environmentOf(view.policy.checks, cluster);
  const counts = { opening: 0, added: 0, removed: 0, changed: 0, closing: 0 };
  const { formerNames, retired } = cluster;
  return { name, formerNames, environment, ...counts, source: null, retiredAt: retired?.at ?? null };
}

/** Goes through one cluster's time in the pack, filling the tables, and yields each state of its RBAC as YAML. */
export async function* clusterFiles(
  span: Span,
  { cluster, name, snapshots }: { cluster: ClusterState; name: string; snapshots: Recorded[] },
  tables: Tables,
): AsyncGenerator<PackFile> {
  const summary = summaryOf(span, cluster, name);
  const [grants, members] = [grantSpells(name, tables.grants), memberSpells(name, tables.members)];
  const yamlOf = yamlWriter();
  let before: Loaded | undefined;
  let written = 0;
  for await (const stage of stagesOf(span, cluster.id, snapshots)) {
    const { at, day, record, policy } = stage;
    const now = await load(span, stage, before);
    if (now.parts.rbac !== before?.parts.rbac) {
      const stamp = `${String(++written).padStart(3, '0')}-${dayOf(record.takenAt, span.zone)}`;
      const content = yamlOf(now.snapshot.rbac, record.takenAt, objectKey(now.parts.rbac ?? ''));
      yield { path: `snapshots/${safeName(name)}/${stamp}.yaml`, content };
    }
    if (before && before.access !== now.access) addChanges(summary, tables.changes, before, now);
    if (!before) summary.opening = now.access.grants.length;
    if (!before || basisOf(before) !== basisOf(now)) {
      const found = await getFindings(span.view.ledger, record.judgement.findings);
      const named = day.closing?.clusters.get(cluster.id) ?? cluster;
      const setting = settingFor(policy.checks, named, (instant) => instant <= day.end);
      const judged = triage(policy, new Date(day.end)).judge(named, found);
      const risks = risksIn(clusterOf(now.snapshot, now.access, setting), judged);
      const seen = record.takenAt >= span.start ? record.takenAt : null;
      grants.advance(at, now.access.grants, risks, {
        seen,
        after: before && before.access !== now.access ? before.stage.record.takenAt : null,
      });
      members.advance(at, policy, now.snapshot.groups ?? []);
    }
    before = now;
  }
  grants.finish(summary.retiredAt);
  members.finish();
  if (before) {
    const { takenAt, origin } = before.stage.record;
    summary.closing = before.access.grants.length;
    summary.source = `Its last snapshot, of ${timeOf(takenAt, span.zone)}, was ${describeOrigin(origin)}.`;
  }
  tables.clusters.push(summary);
}
