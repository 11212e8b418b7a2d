import { lastInstant, type Period, parsePeriod, periodAt } from '../governance/period.ts';
import type { Policy } from '../governance/policy.ts';
import { toDay } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import { sha256 } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { recordedPolicy } from '../records/fleet.ts';
import { momentAt } from '../records/snapshot-order.ts';
import { hasSnapshot, openView, type View, type ViewOptions } from '../timeline/view.ts';
import { buildReport } from './build.ts';
import { type Evidence, gatherEvidence } from './evidence.ts';
import type { Heading } from './model/report.ts';
import { loadReport, type MadeReport, storedReports, storeReport } from './store.ts';

export type Clock = Pick<ViewOptions, 'now' | 'policy'>;

function evidenceOn(view: View, { name, kind, start, end }: Period, soFar: boolean): Promise<Evidence> {
  const heading: Heading = { name, type: kind, soFar, start, end, amendment: 0 };
  return gatherEvidence(view, { time: new Date(Date.parse(start) - 1) }, heading);
}

function noSnapshot(period: Period, zone: string): InputError {
  const days = `${toDay(period.start, zone)} to ${toDay(lastInstant(period), zone)}`;
  return new InputError(
    `There is no snapshot in ${period.name} (${days}), so it cannot be reported on. See \`rbac-ledger history\`.`,
  );
}

function requireSnapshot(evidence: Evidence, period: Period): Evidence {
  if (evidence.readings.some(({ manifest }) => manifest)) return evidence;
  throw noSnapshot(period, evidence.view.policy.timeZone);
}

/** Only evidence counts here. A new version of the tool, or a dump that is read again, amends nothing. */
function basisOf({ opening, readings, review }: Evidence): string {
  const before = opening.clusters.flatMap(({ id, snapshot }) =>
    snapshot ? [[id, snapshot.takenAt, snapshot.manifest]] : [],
  );
  return sha256(
    JSON.stringify([before.sort(), readings.map(({ cluster, at, manifest }) => [cluster, at, manifest]), review]),
  );
}

async function closedReport(ledger: Ledger, period: Period, clock: Clock): Promise<MadeReport> {
  const view = await openView(ledger, { ...clock, at: { time: lastInstant(period) } });
  const evidence = requireSnapshot(await evidenceOn(view, period, false), period);
  const basis = basisOf(evidence);
  const stored = await storedReports(ledger, view.head, period.end);
  const last = stored.findLast(({ event }) => event.name === period.name && event.start === period.start);
  if (last?.event.basis === basis) return loadReport(ledger, last);
  const heading = { ...evidence.heading, ...(last && { amendment: last.event.amendment + 1, amends: last.seq }) };
  return storeReport(ledger, await buildReport({ ...evidence, heading }), { basis, seen: view.head, now: clock.now });
}

/** A period that has ended, bounded by the time zone and fiscal year that were in force at its end. */
async function closedPeriod(ledger: Ledger, name: string, now: Date): Promise<Period | undefined> {
  const [head, latest] = [await ledger.head(), await recordedPolicy(ledger)];
  const guess = latest && parsePeriod(name, latest);
  if (!head || !guess || guess.end > now.toISOString()) return undefined;
  const moment = await momentAt(ledger, head, { time: lastInstant(guess) });
  if (!moment.policy || !moment.clusters.some(hasSnapshot)) throw noSnapshot(guess, latest.timeZone);
  const period = parsePeriod(name, await ledger.get<Policy>(moment.policy));
  return period.end <= now.toISOString() ? period : undefined;
}

/**
 * The report on a month or a quarter. A closed one is made from the ledger alone and stored, and asking again returns
 * what was stored until late evidence calls for an amendment. An open one is judged by today's policy, and not stored.
 */
export async function periodReport(ledger: Ledger, name: string, clock: Clock): Promise<MadeReport> {
  const closed = await closedPeriod(ledger, name, clock.now);
  if (closed) return closedReport(ledger, closed, clock);
  const today = await openView(ledger, clock);
  const period = parsePeriod(name, today.policy);
  const now = clock.now.toISOString();
  if (period.end <= now) return closedReport(ledger, period, clock);
  if (period.start > now) throw new InputError(`${period.name} has not begun, so there is no snapshot in it.`);
  return { ...(await buildReport(requireSnapshot(await evidenceOn(today, period, true), period))), entry: null };
}

/** The report that ends a run. It is made even if the run read nothing, since that is what it then has to say. */
export async function monthSoFar(today: View): Promise<MadeReport> {
  const evidence = await evidenceOn(today, periodAt('month', today.time, today.policy), true);
  return { ...(await buildReport(evidence)), entry: null };
}
