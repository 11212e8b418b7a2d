import { version } from '../../package.json';
import { CATALOGUE_VERSION } from '../checks/catalogue.ts';
import { lastInstant, periodAt } from '../governance/period.ts';
import { addToDay, daysBetween, toDay } from '../input/dates.ts';
import { temporaryGrantsIn } from '../queries/temporary.ts';
import { isRun } from '../records/run-record.ts';
import { policyHashes } from '../run/evaluate.ts';
import { sheetsOf } from './csv/sheets.ts';
import { sheetWriter } from './csv/writer.ts';
import { type Evidence, lastEntryOf } from './evidence.ts';
import { exceptionHistory, existedBy } from './exceptions.ts';
import { coverageSummary } from './gather-coverage.ts';
import { checksBehind, summariseCases } from './model/cases.ts';
import { summariseChanges, tallyRisk } from './model/changes.ts';
import { summariseExceptions } from './model/exceptions.ts';
import { summariseGuardrails } from './model/guardrails.ts';
import { summariseHolders } from './model/holders.ts';
import { summariseOwners } from './model/owners.ts';
import { fileStem, type Provenance, type Report } from './model/report.ts';
import { trendOf } from './model/trend.ts';
import { conclude } from './model/verdict.ts';
import type { MadeReport, ReportFile } from './store.ts';
import { type Tallied, tallyFleet } from './tally.ts';
import { earlierTrend } from './trend.ts';

/** Nothing may expire unannounced between two reports, so the look ahead reaches the end of the next one's period. */
function horizonOf({ view: { policy, time }, heading }: Evidence): string {
  const usual = addToDay(toDay(time, policy.timeZone), { days: policy.exceptions.expiringDays });
  if (heading.type === 'recheck') return usual;
  const next = periodAt(heading.type, new Date(time.getTime() + 1), policy);
  const nextReport = toDay(lastInstant(next), policy.timeZone);
  return daysBetween(usual, nextReport) > 0 ? nextReport : usual;
}

async function provenanceOf(evidence: Evidence): Promise<Provenance> {
  const { ledger, policy, historic, lastRun } = evidence.view;
  const [head, run] = await Promise.all([ledger.entry(lastEntryOf(evidence)), ledger.entry(lastRun)]);
  return {
    head: { seq: head.seq, hash: head.hash },
    policy: policyHashes(policy).whole,
    catalogue: historic && isRun(run) ? run.event.catalogue : CATALOGUE_VERSION,
    tool: version,
  };
}

async function modelOf(evidence: Evidence, tallied: Tallied): Promise<Report> {
  const { heading, view } = evidence;
  const { policy, time } = view;
  const zone = policy.timeZone;
  const { points, opening } = await earlierTrend(evidence, (cluster, finding) =>
    tallyRisk(tallied.changes, cluster, finding, 'start'),
  );
  const closing = new Map([...tallied.cases.open].map(([key, { severity }]) => [key, severity]));
  const cases = summariseCases(tallied.cases, opening, zone);
  // A recheck may see only some clusters, so it cannot call an exception unused, and keeps to those that it met.
  const standings = tallied.standings.filter((entry) => (heading.recheck ? entry.matches > 0 : existedBy(view, entry)));
  const exceptions = summariseExceptions(standings, await exceptionHistory(evidence), horizonOf(evidence));
  const temporary = (await temporaryGrantsIn(view)).map((grant) => {
    const ending = grant.state === 'active' && grant.expires && toDay(grant.expires, zone) <= exceptions.horizon;
    return ending ? { ...grant, state: 'expiring' as const } : grant;
  });
  return conclude({
    ...heading,
    timeZone: zone,
    asOf: time.toISOString(),
    provenance: await provenanceOf(evidence),
    ...coverageSummary(evidence),
    problems: policy.problems,
    hasRoster: policy.checks.roster !== null,
    trend:
      view.clusters.length > 0 ? trendOf(points, opening, toDay(time, zone), closing) : { points: [], movement: null },
    changes: summariseChanges(tallied.changes),
    cases,
    exceptions,
    temporary,
    guardrails: summariseGuardrails(tallied.guardrails, tallied.side, zone),
    review: evidence.review,
    holders: summariseHolders(tallied.holders, policy.checks),
    owners: summariseOwners(tallied.owners, { teams: policy.teams, exceptions, opening, zone }),
    checks: checksBehind(cases),
  });
}

/** Makes a report's model and draws its files. Nothing is written. */
export async function buildReport(evidence: Evidence): Promise<Omit<MadeReport, 'entry'>> {
  const tallied = await tallyFleet(evidence);
  const report = await modelOf({ ...evidence, view: tallied.view }, tallied);
  const stem = fileStem(report);
  const sheets: ReportFile[] = [];
  for (const [name, { header, rows }] of Object.entries(sheetsOf(report))) {
    const writer = await sheetWriter(`${stem}-${name}`, header);
    await writer.add(rows);
    sheets.push(...writer.files());
  }
  const { reportPdf } = await import('./pdf.ts');
  const pdf = { name: `${stem}.pdf`, bytes: await reportPdf(report), gzipped: false };
  return { report, files: [pdf, ...sheets, ...tallied.files] };
}
