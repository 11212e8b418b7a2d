import { type Cluster, indexCluster } from '../checks/cluster.ts';
import { clusterEnvironment, settingFor } from '../governance/policy.ts';
import type { Triage } from '../governance/triage.ts';
import { formatTime, toDay } from '../input/dates.ts';
import { objectKey } from '../ledger/format.ts';
import { describeChange } from '../queries/describe-changes.ts';
import { diffAccess } from '../rbac/diff.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import { policyHashes } from '../run/evaluate.ts';
import type { Origin } from '../sources/source.ts';
import type { Recorded } from '../timeline/snapshots.ts';
import type { Span } from './days.ts';
import { type PackFile, safeName } from './file.ts';
import { type Loaded, loadStages } from './load.ts';
import type { ClusterSummary, GrantInterval, MemberInterval, PackChange } from './page/data.ts';
import type { Packer } from './page/packed.ts';
import { risksIn, triages } from './risks.ts';
import { describeBindings, grantSpells, memberSpells } from './spells.ts';
import { stagesIn } from './stages.ts';
import { yamlWriter } from './yaml.ts';

export interface Tables {
  grants: Packer<GrantInterval>;
  members: Packer<MemberInterval>;
  changes: Packer<PackChange>;
  clusters: ClusterSummary[];
}

export function describeOrigin(origin: Origin): string {
  if (origin.kind === 'import') return `imported from ${origin.name}`;
  return `read from ${origin.server} as ${origin.user ?? 'an identity that the server did not name'}`;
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
function summaryOf({ days, view }: Span, cluster: ClusterRecord, name: string): ClusterSummary {
  const policies = [...days.flatMap(({ opening }) => opening?.policy ?? []), view.policy];
  const environments = policies.map(({ checks }) => clusterEnvironment(checks, cluster));
  const environment = environments.includes('production')
    ? 'production'
    : clusterEnvironment(view.policy.checks, cluster);
  const counts = { opening: 0, added: 0, removed: 0, changed: 0, closing: 0 };
  const { formerNames, retired } = cluster;
  return { name, formerNames, environment, ...counts, source: null, retiredAt: retired?.at ?? null };
}

/** Returns what goes through one cluster's time in the pack, filling the tables, and yields each state of its RBAC as YAML. */
export function clusterWriter(
  span: Span,
  tables: Tables,
): (cluster: ClusterRecord, name: string, snapshots: Recorded[]) => AsyncGenerator<PackFile> {
  const [stagesOf, triageOf, yamlOf] = [stagesIn(span), triages(), yamlWriter()];
  return async function* (cluster, name, snapshots) {
    const summary = summaryOf(span, cluster, name);
    const [grants, members] = [grantSpells(name, tables.grants), memberSpells(name, tables.members)];
    let before: (Loaded & { checked: Cluster; triage: Triage; basis: string }) | undefined;
    let written = 0;
    for await (const now of loadStages(span.view.ledger, await stagesOf(cluster.id, snapshots))) {
      const { stage, parts, snapshot, access, findings } = now;
      const { at, day, record, policy } = stage;
      if (parts.rbac !== before?.parts.rbac) {
        const stamp = `${String(++written).padStart(3, '0')}-${toDay(record.takenAt, span.zone)}`;
        const content = yamlOf(snapshot.rbac, record.takenAt, objectKey(parts.rbac ?? ''));
        yield { path: `snapshots/${safeName(name)}/${stamp}.yaml`, content };
      }
      if (!before) summary.opening = access.grants.length;
      const replaced = before?.access === access ? undefined : before;
      if (replaced) addChanges(summary, tables.changes, replaced, now);

      const named = day.closing?.clusters.get(cluster.id) ?? cluster;
      const basis = `${policyHashes(policy).checks} ${named.name}`;
      const triage = triageOf(policy, day);
      // A checked cluster keeps its hits, so when only an approval may have moved, no check runs again.
      const checked =
        before?.snapshot === snapshot && before.basis === basis
          ? before.checked
          : indexCluster(
              snapshot,
              access,
              settingFor(policy.checks, named, (instant) => instant <= day.end),
            );
      if (checked !== before?.checked) members.advance(at, policy, snapshot.groups ?? []);
      if (checked !== before?.checked || findings !== before.findings || triage !== before.triage) {
        grants.advance(at, access.grants, risksIn(checked, triage.judge(named, findings)), {
          seen: record.takenAt >= span.start ? record.takenAt : null,
          after: replaced?.stage.record.takenAt ?? null,
        });
      }
      before = { ...now, checked, triage, basis };
    }
    grants.finish(summary.retiredAt);
    members.finish();
    if (before) {
      const { takenAt, origin } = before.stage.record;
      summary.closing = before.access.grants.length;
      summary.source = `Its last snapshot, of ${formatTime(takenAt, span.zone)}, was ${describeOrigin(origin)}.`;
    }
    tables.clusters.push(summary);
  };
}
