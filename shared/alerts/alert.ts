import type { MailConfig } from '../config/mail.ts';
import { mailLog, wasSent } from '../delivery/deliver.ts';
import type { Message } from '../delivery/message.ts';
import { type Entry, isEntryOf } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RunEvent } from '../records/events.ts';
import { fleetAfter } from '../records/fleet.ts';
import { entriesSince } from '../records/ledger-index.ts';
import { canVouch, coverageWarning } from '../timeline/coverage.ts';
import { type View, viewAfter } from '../timeline/view.ts';
import { alertEmail } from './emails.ts';
import { newFindings } from './new-findings.ts';

type AlertConfig = Pick<MailConfig, 'compliance' | 'alerts'> | undefined;

/** An alert that could not be sent is tried again with each run for this long. */
const RETRY_MS = 7 * 86_400_000;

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

interface CatchingUp {
  /** The later run that sends it. */
  by: Entry<RunEvent>;
  /** For a run that sent no mail. What else it had to tell, a later run sees for itself. */
  onlyCritical: boolean;
}

async function alertOf(ledger: Ledger, run: Entry<RunEvent>, mail: AlertConfig, late?: CatchingUp): Promise<Message[]> {
  const view = await viewAfter(ledger, run);
  const { timeZone, problems } = view.policy;
  const found = await newFindings(view, late && (await fleetAfter(ledger, late.by)));
  const otherNews = found.baseline.clusters.length + problems.length > 0 || staysUnread(view, run);
  if (found.newCritical.length + found.gone.length === 0 && (late?.onlyCritical || !otherNews)) return [];
  const doubts = view.coverage.flatMap((each) => {
    const why = coverageWarning(each, timeZone);
    return why ? { cluster: each.cluster, why } : [];
  });
  const at = run.recordedAt;
  const letter = alertEmail({ head: run, at, timeZone, late: late !== undefined, ...found, doubts, problems });
  return [
    { id: `alert-run-${run.seq}`, to: mail?.alerts ?? mail?.compliance ?? [], ...letter, attachments: [], since: at },
  ];
}

/**
 * A run's one alert, if it has anything to tell, after those of recent runs that never got through or never went out.
 * `toldUpTo` saves work: a run up to that entry which claimed no alert is known to have had nothing to tell.
 */
export async function alertMessages(
  ledger: Ledger,
  run: Entry<RunEvent>,
  mail: AlertConfig,
  toldUpTo = 0,
): Promise<Message[]> {
  const since = new Date(Date.parse(run.recordedAt) - RETRY_MS).toISOString();
  const log = await mailLog(ledger, since);
  const messages: Message[] = [];
  for await (const earlier of entriesSince(ledger, run, since, run.seq - 1)) {
    if (!isEntryOf(earlier, 'run')) continue;
    const id = `alert-run-${earlier.seq}`;
    const claim = log.claims.get(id);
    const owed = claim ? !claim.entry.event.to.every((to) => wasSent(log, id, to)) : earlier.seq > toldUpTo;
    if (owed) messages.push(...(await alertOf(ledger, earlier, mail, { by: run, onlyCritical: !claim })));
  }
  return [...messages, ...(await alertOf(ledger, run, mail))];
}
