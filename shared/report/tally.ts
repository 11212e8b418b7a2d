import { findingColumns, findingRecord } from '../queries/finding-record.ts';
import { GUARDRAIL_COLUMNS, type NamespaceRow, namespaceRows } from '../queries/guardrail-status.ts';
import { loadGuardrails } from '../queries/guardrails.ts';
import { toChange } from '../rbac/diff.ts';
import { type ClusterRecord, hasSnapshot, loadAccess } from '../records/fleet.ts';
import type { GuardrailRow } from '../records/report-access.ts';
import { changesDuring } from '../timeline/changes.ts';
import { followFindings, type SpanFinding } from '../timeline/finding-history.ts';
import { type LoadedState, loadStates } from '../timeline/load-states.ts';
import type { EvaluatedTimeline } from '../timeline/states.ts';
import type { Timeline } from '../timeline/timeline.ts';
import { GRANT_ROW_COLUMNS, type GrantRow } from './csv/columns.ts';
import { sheetWriter } from './csv/writer.ts';
import { type CaseTally, newCaseTally, tallyCase } from './model/cases.ts';
import { type ChangeTally, newChangeTally, tallyChanges, tallyRisks } from './model/changes.ts';
import { type ClusterSideChanges, countGuardrails } from './model/guardrails.ts';
import { type HolderTally, newHolderTally, tallyGrant, tallyHolder } from './model/holders.ts';
import { type OwnerTally, tallyOwner } from './model/owners.ts';
import { type TrendTally, tallyTrend } from './model/trend.ts';
import type { ReportFile } from './store.ts';

export interface Tallies {
  changes: ChangeTally;
  cases: CaseTally;
  owners: OwnerTally;
  holders: HolderTally;
  trend: TrendTally[];
  guardrails: GuardrailRow[];
  side: ClusterSideChanges[];
}

/** Returns the grants that changed in the span, and those that are held at its end. */
async function tallyGrants(
  timeline: Timeline,
  cluster: ClusterRecord,
  tallies: Tallies,
): Promise<Record<'changed' | 'held', GrantRow[]>> {
  const { name, snapshot, retired } = cluster;
  const changes = await changesDuring(timeline, cluster, true);
  const { to, grants, transient = [], guardrails, expiries } = changes;
  tallies.side.push({ cluster: name, guardrails, expiries });
  tallyChanges(tallies.changes, retired ? { ...changes, retired: true } : changes);

  const rows = grants.map((grant): GrantRow => ({ cluster: name, change: grant.change, grant }));
  const unread = snapshot && !to ? (await loadAccess(timeline.view.ledger, snapshot.manifest)).grants : [];
  const notRead = unread.map(
    (grant): GrantRow => ({ cluster: name, change: 'not-read', grant: toChange('kept', grant) }),
  );
  const held = retired ? [] : [...rows.filter(({ change }) => change !== 'removed'), ...notRead];
  for (const { grant } of held) tallyGrant(tallies.holders, name, grant.subject);
  const passing = transient.map((grant): GrantRow => ({ cluster: name, change: 'transient', grant }));
  return { held, changed: [...rows.filter(({ change }) => change !== 'kept'), ...passing] };
}

/** Goes through a cluster's states. Returns its findings at the end, and those that closed within the span. */
async function tallyFindings(
  timeline: EvaluatedTimeline,
  cluster: ClusterRecord,
  tallies: Tallies,
): Promise<SpanFinding[]> {
  const history = followFindings(timeline, cluster);
  const atPoints = new Map<TrendTally, LoadedState>();
  let last: LoadedState | undefined;
  for await (const state of loadStates(timeline, cluster)) {
    await history.add(state);
    if (state.cluster.retired) break;
    if (state.findings !== last?.findings)
      tallyRisks(tallies.changes, cluster.name, state, state.day ? 'between' : 'start');
    for (const point of tallies.trend) if (point.asOf === state.asOf) atPoints.set(point, state);
    last = state;
  }
  if (last) tallyRisks(tallies.changes, cluster.name, last, 'end');
  for (const [point, state] of atPoints) tallyTrend(point, state, timeline.findings.triage(state.policy));

  const findings = history.finish();
  for (const triaged of findings) {
    tallyCase(tallies.cases, triaged);
    tallyOwner(tallies.owners, timeline.view.policy.teams, triaged);
    tallyHolder(tallies.holders, triaged);
  }
  return findings;
}

/** Reads the fleet a cluster at a time, counting for the model and writing the long CSV files as it goes. */
export async function tallyFleet(
  timeline: EvaluatedTimeline,
  stem: string,
  trend: TrendTally[],
): Promise<Tallies & { files: ReportFile[] }> {
  const { view } = timeline;
  const tallies: Tallies = {
    changes: newChangeTally(),
    cases: newCaseTally(),
    owners: new Map(),
    holders: newHolderTally(view.policy.checks),
    trend,
    guardrails: [],
    side: [],
  };
  const sheets = {
    // The PDF gives each check's fix once. Here, with its nearest template, it would double the file and its making.
    findings: await sheetWriter(
      `${stem}-findings`,
      findingColumns().filter(([heading]) => heading !== 'fix'),
    ),
    changes: await sheetWriter(`${stem}-changes`, GRANT_ROW_COLUMNS),
    grants: await sheetWriter(`${stem}-grants`, GRANT_ROW_COLUMNS),
    guardrails: await sheetWriter<NamespaceRow>(`${stem}-guardrails`, [
      ['cluster', (row) => row.of.cluster],
      ...GUARDRAIL_COLUMNS,
    ]),
  };
  for (const cluster of timeline.clusters) {
    const { changed, held } = await tallyGrants(timeline, cluster, tallies);
    await sheets.changes.add(changed);
    await sheets.grants.add(held);
    if (!hasSnapshot(cluster)) continue;
    const findings = await tallyFindings(timeline, cluster, tallies);
    await sheets.findings.add(findings.map((triaged) => findingRecord(triaged, cluster.snapshot.takenAt)));
    if (cluster.retired) continue;
    const guardrails = await loadGuardrails(view, cluster);
    tallies.guardrails.push(countGuardrails(guardrails, view.policy.timeZone));
    await sheets.guardrails.add(namespaceRows(guardrails));
  }
  return { ...tallies, files: Object.values(sheets).flatMap((sheet) => sheet.files()) };
}
