import { findingKey } from '../../checks/finding.ts';
import { addToCases, type Case, rankCases } from '../../governance/cases.ts';
import { isOpen, type Judged } from '../../governance/triage.ts';
import type { Entry } from '../../ledger/format.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Message } from '../../mail/message.ts';
import { type Alert, alertLetter } from '../../report/letters/notices.ts';
import { type CaseRow, caseRow } from '../../report/model/cases.ts';
import { canVouch, describeDoubt } from '../../report/records/coverage.ts';
import type { MailConfig } from '../config/mail.ts';
import { findingsIn } from '../query/findings.ts';
import { viewAfter } from '../report/recheck.ts';
import { type ClusterState, fleetAfter } from '../state/fleet.ts';
import { entriesSince, isRun, type RunEvent } from '../state/run-record.ts';
import { getFindings } from '../state/stored-findings.ts';
import type { View } from '../state/view.ts';
import { mailLog, wasSent } from './deliver.ts';

type AlertConfig = Pick<MailConfig, 'compliance' | 'alerts'> | undefined;

/** An alert that could not be sent is tried again with each run for this long. */
const RETRY_MS = 7 * 86_400_000;

function findingHashes(cluster: ClusterState | undefined): (string | null | undefined)[] {
  return [cluster?.snapshot?.judgement.findings, cluster?.fleetFindings];
}

/** What each critical finding reached before the run, so that one that is new, worse or wider stands out. */
async function criticalBefore(ledger: Ledger, cluster: ClusterState): Promise<Map<string, number>> {
  const findings = (await Promise.all(findingHashes(cluster).map((hash) => getFindings(ledger, hash)))).flat();
  const critical = findings.filter(({ severity, closed, accepted }) => severity === 'critical' && !closed && !accepted);
  return new Map(critical.map((finding) => [findingKey(finding), finding.earlier?.length ?? 0]));
}

function isNews({ finding, lapse }: Judged, before: Map<string, number>): boolean {
  const spells = before.get(findingKey(finding));
  const outgrewException = lapse === 'widened' && (finding.earlier?.length ?? 0) > (spells ?? 0);
  return finding.severity === 'critical' && (spells === undefined || outgrewException);
}

function rowsOf(cases: Map<string, Case>): CaseRow[] {
  return rankCases(cases.values()).map((each) => caseRow(each));
}

async function findingsOfRun(view: View, run: Entry<RunEvent>): Promise<Pick<Alert, 'newCritical' | 'baseline'>> {
  const { ledger } = view;
  const previous = await fleetAfter(ledger, run.seq > 1 ? await ledger.entry(run.seq - 1) : null);
  const before = new Map(previous.clusters.map((cluster) => [cluster.id, cluster]));
  const moved = view.clusters.filter(
    (each) => findingHashes(each).join() !== findingHashes(before.get(each.id)).join(),
  );
  const [fresh, first] = [new Map<string, Case>(), new Map<string, Case>()];
  const clusters: string[] = [];
  for await (const { cluster, findings } of (await findingsIn({ ...view, clusters: moved, retired: [] })).byCluster()) {
    const was = before.get(cluster.id);
    const known = was?.snapshot ? await criticalBefore(ledger, was) : null;
    if (!known) clusters.push(cluster.name);
    for (const judged of findings) {
      if (!isOpen(judged) || judged.finding.closed) continue;
      if (!known) addToCases(first, judged);
      else if (isNews(judged, known)) addToCases(fresh, judged);
    }
  }
  const fixNow = rowsOf(first).filter(({ status }) => status === 'fix-now');
  return { newCritical: rowsOf(fresh), baseline: { clusters, fixNow, open: first.size } };
}

/** One failed reading is often a blip. A second in a row, or a snapshot gone stale, is not. */
function staysUnread({ expected, coverage }: View, run: Entry<RunEvent>): boolean {
  const tried = new Set(run.event.clusters.map(({ name }) => name));
  return (
    expected.some(({ name, failure }) => tried.has(name) && (failure?.runs ?? 0) > 1) ||
    coverage.some(
      (each) => each.status === 'stale' || (tried.has(each.cluster) && each.status === 'current' && !canVouch(each)),
    )
  );
}

/** `onlyCritical` is for an earlier run that sent no mail. What else it had to tell, a later run sees for itself. */
async function alertOf(
  ledger: Ledger,
  run: Entry<RunEvent>,
  mail: AlertConfig,
  onlyCritical = false,
): Promise<Message[]> {
  const view = await viewAfter(ledger, run);
  const { timeZone, problems } = view.policy;
  const found = await findingsOfRun(view, run);
  const otherNews = found.baseline.clusters.length + problems.length > 0 || staysUnread(view, run);
  if (found.newCritical.length === 0 && (onlyCritical || !otherNews)) return [];
  const doubts = view.coverage.flatMap((each) => {
    const why = describeDoubt(each, timeZone);
    return why ? { cluster: each.cluster, why } : [];
  });
  const at = run.recordedAt;
  const letter = alertLetter({ head: run, at, timeZone, ...found, doubts, problems });
  return [
    { id: `alert-run-${run.seq}`, to: mail?.alerts ?? mail?.compliance ?? [], ...letter, attachments: [], since: at },
  ];
}

/** A run's one alert, if it has anything to tell, after those of recent runs that never got through or never went out. */
export async function alertMessages(ledger: Ledger, run: Entry<RunEvent>, mail: AlertConfig): Promise<Message[]> {
  const since = new Date(Date.parse(run.recordedAt) - RETRY_MS).toISOString();
  const log = await mailLog(ledger, since);
  const messages: Message[] = [];
  for await (const earlier of entriesSince(ledger, run, since, run.seq - 1)) {
    if (!isRun(earlier)) continue;
    const id = `alert-run-${earlier.seq}`;
    const claim = log.claims.get(id);
    // A scheduled run always sends, so one without a claim had nothing to tell.
    const owed = claim
      ? !claim.entry.event.to.every((to) => wasSent(log, id, to))
      : earlier.event.trigger !== 'schedule';
    if (owed) messages.push(...(await alertOf(ledger, earlier, mail, !claim)));
  }
  return [...messages, ...(await alertOf(ledger, run, mail))];
}
