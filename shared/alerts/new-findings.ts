import { findingKey } from '../checks/finding.ts';
import { addToCases, type Case } from '../governance/cases.ts';
import { isOpen, type TriagedFinding } from '../governance/triage.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { ClusterRecord, Fleet } from '../records/fleet.ts';
import { findingsKey, getClusterFindings } from '../records/stored-findings.ts';
import { caseRows } from '../report/model/cases.ts';
import { findingsByCluster, findingsIn } from '../timeline/findings.ts';
import { selecting, type View } from '../timeline/view.ts';
import type { Alert } from './emails.ts';

/** What each critical finding reached before the run, so that one that is new, worse or wider stands out. */
async function criticalBefore(ledger: Ledger, cluster: ClusterRecord): Promise<Map<string, number>> {
  const findings = await getClusterFindings(ledger, cluster);
  const critical = findings.filter(({ severity, closed, accepted }) => severity === 'critical' && !closed && !accepted);
  return new Map(critical.map((finding) => [findingKey(finding), finding.earlier?.length ?? 0]));
}

function isNews({ finding, lapse }: TriagedFinding, before: Map<string, number>): boolean {
  const known = before.get(findingKey(finding));
  const outgrewException = lapse === 'widened' && (finding.earlier?.length ?? 0) > (known ?? 0);
  return finding.severity === 'critical' && (known === undefined || outgrewException);
}

/** The keys of a cluster's findings that a fleet has as resolved. One that closed in any other way has not gone. */
async function resolvedIn(ledger: Ledger, { clusters }: Fleet, { id }: ClusterRecord): Promise<Set<string>> {
  const findings = await getClusterFindings(
    ledger,
    clusters.find((each) => each.id === id),
  );
  const open = new Set(findings.filter(({ closed }) => closed?.how !== 'resolved').map(findingKey));
  return new Set(findings.map(findingKey).filter((key) => !open.has(key)));
}

/** What is new in the view of a run. `later` is the fleet when the alert is sent, if a later run sends it. */
export async function newFindings(
  view: View,
  later?: Fleet,
): Promise<Pick<Alert, 'newCritical' | 'gone' | 'baseline'>> {
  const { ledger } = view;
  const before = (await view.index.fleetAfter(view.fleet.seq - 1)).byId;
  const changed = view.clusters.filter((each) => findingsKey(each) !== findingsKey(before.get(each.id)));
  const [fresh, gone, first] = [new Map<string, Case>(), new Map<string, Case>(), new Map<string, Case>()];
  const clusters: string[] = [];
  for await (const { cluster, findings } of findingsByCluster(await findingsIn(selecting(view, changed)))) {
    const was = before.get(cluster.id);
    const open = findings.filter(isOpen);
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
    newCritical: caseRows(fresh.values()),
    gone: caseRows([...gone].flatMap(([key, each]) => (fresh.has(key) ? [] : each))),
    baseline: {
      clusters,
      fixNow: caseRows(first.values()).filter(({ status }) => status === 'fix-now'),
      open: first.size,
    },
  };
}
