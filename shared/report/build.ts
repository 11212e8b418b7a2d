import pMap from 'p-map';
import { version } from '../../package.json';
import { CATALOGUE_VERSION } from '../checks/catalogue.ts';
import { lastInstant, periodAt } from '../governance/period.ts';
import { addToDay, daysBetween, toDay } from '../input/dates.ts';
import { compress, isEntryOf } from '../ledger/format.ts';
import { temporaryGrantsIn } from '../queries/temporary.ts';
import type { CoverageSummary } from '../records/coverage.ts';
import type { Heading, Provenance, Report } from '../records/report.ts';
import type { ReviewSummary } from '../records/review.ts';
import { coverageHistory } from '../timeline/coverage-history.ts';
import { earlierRegisterHistory, registerHistory } from '../timeline/register.ts';
import { type EvaluatedTimeline, evaluateTimeline } from '../timeline/states.ts';
import type { Timeline } from '../timeline/timeline.ts';
import type { View } from '../timeline/view.ts';
import { reportSheets } from './csv/columns.ts';
import { checksBehind, summariseCases } from './model/cases.ts';
import { summariseChanges } from './model/changes.ts';
import { summariseExceptions } from './model/exceptions.ts';
import { summariseGuardrails } from './model/guardrails.ts';
import { summariseHolders } from './model/holders.ts';
import { summariseOwners } from './model/owners.ts';
import { fileStem } from './model/report.ts';
import { newTrendTallies, summariseTrend } from './model/trend.ts';
import { conclude } from './model/verdict.ts';
import type { MadeReport } from './store.ts';
import { type Tallies, tallyFleet } from './tally.ts';

/** All that a report is made from. */
export interface ReportInput {
  heading: Heading;
  timeline: Timeline;
  /** As it stands at the ledger's head, since a period is mostly reviewed after its end. */
  review: ReviewSummary | null;
}

/** Nothing may expire unannounced between two reports, so the look ahead reaches the end of the next one's period. */
function expiryHorizon({ policy, time }: View, { type }: Heading): string {
  const usual = addToDay(toDay(time, policy.timeZone), { days: policy.exceptions.expiringDays });
  if (type === 'recheck') return usual;
  const next = periodAt(type, new Date(time.getTime() + 1), policy);
  const nextReport = toDay(lastInstant(next), policy.timeZone);
  return daysBetween(usual, nextReport) > 0 ? nextReport : usual;
}

async function findProvenance({ timeline: { view, snapshots }, review }: ReportInput): Promise<Provenance> {
  const { ledger, fleet, historic } = view;
  // Unlike the ledger's head, this does not move as runs are added. But any later run may prove a review's revocation.
  const last = [...snapshots.values()]
    .flat()
    .reduce((most, { run }) => Math.max(most, run), Math.max(fleet.seq, fleet.lastRun));
  const [{ seq, hash }, run] = await Promise.all([
    review ? view.head : ledger.entry(last),
    ledger.entry(fleet.lastRun),
  ]);
  const catalogue = historic && isEntryOf(run, 'run') ? run.event.catalogue : CATALOGUE_VERSION;
  return { head: { seq, hash }, policy: fleet.policy.hash, catalogue, tool: version };
}

async function summarise(
  input: ReportInput,
  timeline: EvaluatedTimeline,
  coverage: CoverageSummary,
  tallies: Tallies,
): Promise<Report> {
  const { view, findings } = timeline;
  const { policy, time } = view;
  const zone = policy.timeZone;
  const opening = tallies.trend[0]?.cases ?? null;
  const closing = new Map([...tallies.cases.open].map(([key, { severity }]) => [key, severity]));
  const cases = summariseCases(tallies.cases, opening, zone);
  // A recheck may see only some clusters, so it cannot call an exception unused, and keeps to those that it met.
  const statuses = findings.exceptions().filter(({ matches }) => !input.heading.recheck || matches > 0);
  const history = { earlier: await earlierRegisterHistory(timeline), during: await registerHistory(timeline) };
  const exceptions = summariseExceptions(statuses, history, expiryHorizon(view, input.heading));
  const temporary = (await temporaryGrantsIn(view)).map((grant) => {
    const ending = grant.state === 'active' && grant.expires && toDay(grant.expires, zone) <= exceptions.horizon;
    return ending ? { ...grant, state: 'expiring' as const } : grant;
  });
  return conclude({
    ...input.heading,
    timeZone: zone,
    asOf: time.toISOString(),
    provenance: await findProvenance(input),
    ...coverage,
    problems: policy.problems,
    hasRoster: policy.checks.roster !== null,
    trend:
      view.clusters.length > 0
        ? summariseTrend(tallies.trend, toDay(time, zone), closing)
        : { points: [], movement: null },
    changes: summariseChanges(tallies.changes),
    cases,
    exceptions,
    temporary,
    guardrails: summariseGuardrails(tallies.guardrails, tallies.side, zone),
    review: input.review,
    holders: summariseHolders(tallies.holders, policy.checks),
    owners: summariseOwners(tallies.owners, { teams: policy.teams, exceptions, opening, zone }),
    checks: checksBehind(cases),
  });
}

/** Makes a report's model and draws its files. Nothing is written. */
export async function buildReport(input: ReportInput): Promise<Omit<MadeReport, 'entry'>> {
  const { heading } = input;
  // A recheck starts at the instant with which it compares, and a period just after it.
  const start = heading.recheck ? new Date(Date.parse(heading.start) + 1).toISOString() : heading.start;
  const timeline = await evaluateTimeline(input.timeline, { start });
  const { daily: _, ...coverage } = await coverageHistory(timeline);
  const stem = fileStem(heading);
  const tallies = await tallyFleet(timeline, stem, newTrendTallies(timeline, coverage.days, !!heading.recheck));
  const report = await summarise(input, timeline, coverage, tallies);
  const sheets = await pMap(Object.entries(reportSheets(report)), async ([name, text]) => ({
    name: `${stem}-${name}.csv`,
    bytes: await compress(Buffer.from(text)),
    gzipped: true,
  }));
  const { reportPdf } = await import('./pdf.ts');
  const pdf = { name: `${stem}.pdf`, bytes: await reportPdf(report), gzipped: false };
  return { report, files: [pdf, ...sheets, ...tallies.files] };
}
