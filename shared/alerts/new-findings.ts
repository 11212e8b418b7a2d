import { findingKey } from '../checks/finding.ts';
import { addToCases, type Case, rankCases } from '../governance/cases.ts';
import type { TrackedFinding } from '../governance/tracking.ts';
import { isOpen, type TriagedFinding } from '../governance/triage.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { type ClusterRecord, type Fleet, fleetAfter } from '../records/fleet.ts';
import type { RunEvent } from '../records/run-record.ts';
import { getFindings } from '../records/stored-findings.ts';
import { type CaseRow, caseRow } from '../report/model/cases.ts';
import { findingsIn } from '../timeline/findings.ts';
import type { View } from '../timeline/view.ts';
import type { Alert } from './emails.ts';

function findingHashes(cluster: ClusterRecord | undefined): (string | null | undefined)[] {
  return [cluster?.snapshot?.judgement.findings, cluster?.fleetFindings];
}

async function findingsOf(ledger: Ledger, cluster: ClusterRecord | undefined): Promise<TrackedFinding[]> {
  return (await Promise.all(findingHashes(cluster).map((hash) => getFindings(ledger, hash)))).flat();
}

/** What each critical finding reached before the run, so that one that is new, worse or wider stands out. */
async function criticalBefore(ledger: Ledger, cluster: ClusterRecord): Promise<Map<string, number>> {
  const findings = await findingsOf(ledger, cluster);
  const critical = findings.filter(({ severity, closed, accepted }) => severity === 'critical' && !closed && !accepted);
  return new Map(critical.map((finding) => [findingKey(finding), finding.earlier?.length ?? 0]));
}

function isNews({ finding, lapse }: TriagedFinding, before: Map<string, number>): boolean {
  const spells = before.get(findingKey(finding));
  const outgrewException = lapse === 'widened' && (finding.earlier?.length ?? 0) > (spells ?? 0);
  return finding.severity === 'critical' && (spells === undefined || outgrewException);
}

function rowsOf(cases: Iterable<Case>): CaseRow[] {
  return rankCases(cases).map((each) => caseRow(each));
}

/** The keys of a cluster's findings that a fleet has as resolved. One that closed in any other way has not gone. */
async function resolvedIn(ledger: Ledger, { clusters }: Fleet, { id }: ClusterRecord): Promise<Set<string>> {
  const findings = await findingsOf(
    ledger,
    clusters.find((each) => each.id === id),
  );
  const open = new Set(findings.filter(({ closed }) => closed?.how !== 'resolved').map(findingKey));
  return new Set(findings.map(findingKey).filter((key) => !open.has(key)));
}

/** What a run's findings have to tell. `later` is the fleet when that is told, if a later run tells it. */
export async function newsOf(
  view: View,
  run: Entry<RunEvent>,
  later?: Fleet,
): Promise<Pick<Alert, 'newCritical' | 'gone' | 'baseline'>> {
  const { ledger } = view;
  const previous = await fleetAfter(ledger, run.seq > 1 ? await ledger.entry(run.seq - 1) : null);
  const before = new Map(previous.clusters.map((cluster) => [cluster.id, cluster]));
  const moved = view.clusters.filter(
    (each) => findingHashes(each).join() !== findingHashes(before.get(each.id)).join(),
  );
  const [fresh, gone, first] = [new Map<string, Case>(), new Map<string, Case>(), new Map<string, Case>()];
  const clusters: string[] = [];
  for await (const { cluster, findings } of (await findingsIn({ ...view, clusters: moved, retired: [] })).byCluster()) {
    const was = before.get(cluster.id);
    const open = findings.filter((judged) => isOpen(judged) && !judged.finding.closed);
    if (!was?.snapshot) {
      clusters.push(cluster.name);
      for (const judged of open) addToCases(first, judged);
      continue;
    }
    const known = await criticalBefore(ledger, was);
    const news = open.filter((judged) => isNews(judged, known));
    const resolved = later && news.length > 0 ? await resolvedIn(ledger, later, cluster) : null;
    for (const judged of news) addToCases(resolved?.has(findingKey(judged.finding)) ? gone : fresh, judged);
  }
  return {
    newCritical: rowsOf(fresh.values()),
    gone: rowsOf([...gone].flatMap(([key, each]) => (fresh.has(key) ? [] : each))),
    baseline: {
      clusters,
      fixNow: rowsOf(first.values()).filter(({ status }) => status === 'fix-now'),
      open: first.size,
    },
  };
}
