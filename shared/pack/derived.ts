import { CATALOGUE } from '../checks/catalogue.ts';
import { isPermissionCheck } from '../checks/run-checks.ts';
import type { Policy } from '../governance/policy.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { keyFingerprint } from '../ledger/signature.ts';
import type { ClusterRecord } from '../records/fleet.ts';
import { entriesSince, isRun } from '../records/run-record.ts';
import { holderKind } from '../review/row.ts';
import { policyHashes } from '../run/evaluate.ts';
import type { Coverage } from '../timeline/coverage.ts';
import { findingsIn } from '../timeline/findings.ts';
import { snapshotsUpTo } from '../timeline/snapshots.ts';
import { clusterWriter, type Tables } from './cluster.ts';
import { coverageOn, runsFile } from './coverage.ts';
import { type PackRequest, type Span, spanOf } from './days.ts';
import { documentFiles, standingFiles } from './documents.ts';
import { csvFile, type PackFile } from './file.ts';
import { findingsFile, registerOf } from './findings.ts';
import { pageAssets } from './page/assets.ts';
import type { DayCoverage, FindingRow, PackSummary, PageData } from './page/data.ts';
import { GUIDE, statementText } from './page/guide.ts';
import { pageHtml } from './page/html.ts';
import { PAGE } from './page/layout.ts';
import { packer, unpackRows } from './page/packed.ts';
import * as sheets from './page/sheets.ts';
import { gapsOf, statementOf } from './page/statement.ts';
import { memberSpells } from './spells.ts';

export interface PackFacts {
  summary: PackSummary;
  /** The gaps that its statement lists, and the coverage at its end. */
  gaps: string[];
  coverage: Coverage[];
}

/** Hears what the pack says of itself, once that is known. */
export type Listener = (facts: PackFacts) => void;

/** A retired cluster's name may have passed to another. */
function namedClusters({ view }: Span): { cluster: ClusterRecord; name: string }[] {
  const all = [...view.expected, ...view.retired];
  return all.map((cluster) => {
    const shared = cluster.retired && all.some((other) => other !== cluster && other.name === cluster.name);
    return { cluster, name: shared ? `${cluster.name} (retired ${cluster.retired?.at})` : cluster.name };
  });
}

/** The roster changes when a run records another, so a member who was dropped that day still shows on it. */
async function addRoster({ view, days, start }: Span, table: Tables['members']): Promise<void> {
  const spells = memberSpells(null, table);
  let last = days[0]?.opening?.policy;
  if (last) spells.advance(start, last);
  for await (const entry of entriesSince(view.ledger, view.head, start, view.seq)) {
    if (!isRun(entry) || (last && entry.event.policy === policyHashes(last).whole)) continue;
    // The ledger's first policy also holds for the days before it, which only imported dumps speak of.
    const from = last ? entry.recordedAt : start;
    last = await view.ledger.get<Policy>(entry.event.policy);
    spells.advance(from, last);
  }
  if (!last) spells.advance(start, view.policy);
  spells.finish();
}

function* populationFiles({ grants, members, changes }: Tables): Generator<PackFile> {
  for (const [name, holder] of [
    ['people', 'people'],
    ['service-accounts', 'serviceAccounts'],
  ] as const) {
    yield csvFile(
      `grants/${name}.csv`,
      sheets.GRANT_COLUMNS,
      unpackRows(grants.table),
      ({ subject, end }) => end !== 'changed' && holderKind(subject) === holder,
    );
  }
  yield csvFile('grants/group-members.csv', sheets.MEMBER_COLUMNS, unpackRows(members.table));
  yield csvFile('changes.csv', sheets.CHANGE_COLUMNS, unpackRows(changes.table));
}

function summaryOf(
  span: Span,
  { now, clusters: chosen = [] }: PackRequest,
  tables: Tables,
  runDays: string[],
): PackSummary {
  const { title, zone, days, view } = span;
  const { seq, hash, recordedAt, seal } = view.head;
  return {
    title,
    zone,
    madeAt: now.toISOString(),
    days: days.map(({ day, start, end }) => ({ day, start, end })),
    chosen,
    clusters: tables.clusters,
    daysWithoutRun: days.flatMap(({ day }) => (runDays.includes(day) ? [] : day)),
    runs: runDays.length,
    head: { seq, hash, recordedAt, signedBy: seal.signature ? keyFingerprint(seal.signature.publicKey) : null },
  };
}

/**
 * Every file of a pack that is worked out from the ledger. They depend on nothing but the request and the stored files,
 * so that `verify` can make them again and compare. One cluster's snapshots are in memory at a time.
 */
export async function* derivedFiles(
  ledger: Ledger,
  request: PackRequest,
  onFacts?: Listener,
): AsyncGenerator<PackFile> {
  const span = await spanOf(ledger, request);
  const wholeFleet = !request.clusters?.length;
  const tables: Tables = { grants: packer(), members: packer(), changes: packer(), clusters: [] };
  const [findingRows, coverage] = [packer<FindingRow>(), packer<DayCoverage>()];
  const snapshots = await snapshotsUpTo(span.view, span.start);
  yield { path: 'README.txt', content: [GUIDE] };

  const clusterFiles = clusterWriter(span, tables);
  for (const { cluster, name } of namedClusters(span)) {
    yield* clusterFiles(cluster, name, snapshots.get(cluster.id) ?? []);
    for (const day of span.days) coverage.add(coverageOn(day, cluster, name, span.zone));
  }
  await addRoster(span, tables.members);
  yield* populationFiles(tables);
  yield csvFile('coverage.csv', sheets.COVERAGE_COLUMNS, unpackRows(coverage.table));
  const runDays: string[] = [];
  yield runsFile(span, runDays);

  const findings = await findingsIn(span.view);
  yield findingsFile(span, findings, findingRows);
  const exceptions = registerOf(span, findings.exceptions(), wholeFleet);
  yield csvFile('exceptions.csv', sheets.EXCEPTION_COLUMNS, exceptions);
  yield* standingFiles(span);
  const documents: string[] = [];
  for await (const file of wholeFleet ? documentFiles(span) : []) {
    documents.push(file.path);
    yield file;
  }

  const summary = summaryOf(span, request, tables, runDays);
  const covered = [...unpackRows(coverage.table)];
  const statement = statementOf(summary, covered);
  yield { path: 'completeness.txt', content: [statementText(summary.title, statement)] };
  const data: PageData = {
    ...summary,
    checks: [...CATALOGUE.values()].map(({ id, title, severity, consequence }) => ({
      severity,
      id,
      title,
      consequence,
      permission: isPermissionCheck(id),
    })),
    grants: tables.grants.table,
    members: tables.members.table,
    changes: tables.changes.table,
    findings: findingRows.table,
    coverage: coverage.table,
    exceptions,
    documents,
  };
  yield { path: PAGE, content: pageHtml(data, await pageAssets()) };
  onFacts?.({ summary, gaps: gapsOf(summary, covered), coverage: span.view.coverage });
}
