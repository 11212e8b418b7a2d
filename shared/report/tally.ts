import pMap from 'p-map';
import { findingColumns, findingRecord } from '../queries/finding-record.ts';
import { GUARDRAIL_COLUMNS, type NamespaceRow, namespaceRows } from '../queries/guardrail-status.ts';
import { loadGuardrails } from '../queries/guardrails.ts';
import { toChange } from '../rbac/diff.ts';
import type { CoverageSummary } from '../records/coverage.ts';
import { type ClusterRecord, hasSnapshot, loadAccess, type ReadCluster } from '../records/fleet.ts';
import type { Heading, Report } from '../records/report.ts';
import type { GuardrailRow } from '../records/report-access.ts';
import type { Column } from '../tables/columns.ts';
import { type ClusterChanges, changesDuring } from '../timeline/changes.ts';
import { followFindings, spanFindings } from '../timeline/finding-history.ts';
import { type LoadedState, loadStates } from '../timeline/load-states.ts';
import type { EvaluatedTimeline } from '../timeline/states.ts';
import type { View } from '../timeline/view.ts';
import { GRANT_ROW_COLUMNS, type GrantRow } from './csv/columns.ts';
import { sheetWriter } from './csv/writer.ts';
import { caseTally } from './model/cases.ts';
import { changeTally } from './model/changes.ts';
import { summariseExceptions } from './model/exceptions.ts';
import { type ClusterSideChanges, countGuardrails, summariseGuardrails } from './model/guardrails.ts';
import { holderTally } from './model/holders.ts';
import { ownerTally } from './model/owners.ts';
import { trendTally } from './model/trend.ts';
import { fileStem, type ReportFile } from './store.ts';

/** The parts of a report that take a pass over every cluster. */
type FleetSummary = Pick<Report, 'trend' | 'changes' | 'cases' | 'exceptions' | 'guardrails' | 'holders' | 'owners'>;

/** The grants that changed in the span, and those that are held at its end. */
async function grantRows(
  { ledger }: View,
  { name, snapshot, retired }: ClusterRecord,
  changes: ClusterChanges,
): Promise<Record<'changed' | 'held', GrantRow[]>> {
  const toRow = (change: GrantRow['change'], grant: GrantRow['grant']): GrantRow => ({ cluster: name, change, grant });
  const compared = changes.grants.map((grant) => toRow(grant.change, grant));
  const transient = (changes.transient ?? []).map((grant) => toRow('transient', grant));
  const older = snapshot && !changes.to ? (await loadAccess(ledger, snapshot.manifest)).grants : [];
  const notRead = older.map((grant) => toRow('not-read', toChange('kept', grant)));
  return {
    changed: [...compared.filter(({ change }) => change !== 'kept'), ...transient],
    held: retired ? [] : [...compared.filter(({ change }) => change !== 'removed'), ...notRead],
  };
}

/** Reads the fleet a cluster at a time, counting for the model and writing the long CSV files as it goes. */
export async function tallyFleet(
  timeline: EvaluatedTimeline,
  heading: Heading,
  coverage: CoverageSummary,
): Promise<{ summary: FleetSummary; files: ReportFile[] }> {
  const { view } = timeline;
  const zone = view.policy.timeZone;
  const changes = changeTally();
  const cases = caseTally();
  const owners = ownerTally(view.policy);
  const holders = holderTally(view.policy.checks);
  const trend = trendTally(timeline, coverage, heading.recheck !== undefined);
  const guardrailRows: GuardrailRow[] = [];
  const sideChanges: ClusterSideChanges[] = [];
  // The PDF gives each check's fix once. On every finding, it would double the file's size and the time to write it.
  const withoutFix = findingColumns().filter(([name]) => name !== 'fix');
  const namespaceColumns: Column<NamespaceRow>[] = [['cluster', (row) => row.of.cluster], ...GUARDRAIL_COLUMNS];
  const stem = fileStem(heading);
  const sheets = {
    findings: sheetWriter(`${stem}-findings`, withoutFix),
    changes: sheetWriter(`${stem}-changes`, GRANT_ROW_COLUMNS),
    grants: sheetWriter(`${stem}-grants`, GRANT_ROW_COLUMNS),
    guardrails: sheetWriter(`${stem}-guardrails`, namespaceColumns),
  };

  async function addGrants(cluster: ClusterRecord): Promise<void> {
    const found = await changesDuring(timeline, cluster, true);
    changes.add(cluster.retired ? { ...found, retired: true } : found);
    sideChanges.push({ cluster: cluster.name, guardrails: found.guardrails, expiries: found.expiries });
    const { changed, held } = await grantRows(view, cluster, found);
    for (const { grant } of held) holders.addGrant(cluster.name, grant.subject);
    sheets.changes.add(changed);
    sheets.grants.add(held);
  }

  async function addFindings(cluster: ReadCluster): Promise<void> {
    const history = followFindings(timeline, cluster);
    const sampled = new Map<string, LoadedState>();
    let last: LoadedState | undefined;
    for await (const state of loadStates(timeline, cluster)) {
      await history.add(state);
      if (state.cluster.retired) break;
      if (state.findings !== last?.findings) changes.addRisks(cluster.name, state, state.day ? 'between' : 'start');
      if (trend.instants.includes(state.asOf)) sampled.set(state.asOf, state);
      last = state;
    }
    if (last) changes.addRisks(cluster.name, last, 'end');
    for (const state of sampled.values()) trend.add(state);

    const findings = spanFindings(timeline, cluster, last?.findings ?? [], history.finish());
    for (const triaged of findings) {
      cases.add(triaged);
      owners.add(triaged);
      holders.addFinding(triaged);
    }
    sheets.findings.add(findings.map((triaged) => findingRecord(triaged, cluster.snapshot.takenAt)));
  }

  for (const cluster of timeline.clusters) {
    await addGrants(cluster);
    if (!hasSnapshot(cluster)) continue;
    await addFindings(cluster);
    if (cluster.retired) continue;
    const guardrails = await loadGuardrails(view, cluster);
    guardrailRows.push(countGuardrails(guardrails, zone));
    sheets.guardrails.add(namespaceRows(guardrails));
  }

  const exceptions = await summariseExceptions(timeline, heading);
  const summary: FleetSummary = {
    trend: trend.summarise(cases.open()),
    changes: changes.summarise(),
    cases: cases.summarise(trend.opening, zone),
    exceptions,
    guardrails: summariseGuardrails(guardrailRows, sideChanges, zone),
    holders: holders.summarise(),
    owners: owners.summarise(exceptions, trend.opening),
  };
  return { summary, files: (await pMap(Object.values(sheets), (sheet) => sheet.files())).flat() };
}
