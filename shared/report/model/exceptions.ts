import type { Exception } from '../../governance/register.ts';
import type { ExceptionStatus } from '../../governance/triage.ts';

export interface ExceptionEvent {
  event: 'added' | 'renewed' | 'amended' | 'withdrawn';
  /** The day of the run that first saw it, or for an entry of the first register, of its approval. */
  day: string;
  entry: Exception;
  /** What it was before a renewal or an amendment. */
  was?: Exception;
}

export interface ExceptionRow extends ExceptionStatus {
  /** How often its expiry has been put back, over the whole ledger. */
  renewals: number;
}

export interface ExceptionSummary {
  /** The last day that counts as expiring. It is never before the next report. */
  horizon: string;
  expiring: ExceptionRow[];
  expired: ExceptionRow[];
  active: ExceptionRow[];
  invalid: ExceptionRow[];
  events: (ExceptionEvent & { renewals: number })[];
}

function isRenewal(was: Exception, now: Exception): boolean {
  return was.expires !== '' && now.expires > was.expires;
}

function termsOf({ clusters, subject, namespaces, checks, owner, approvers, approved, expires }: Exception): string {
  return JSON.stringify([clusters, subject, namespaces, checks, owner, approvers, approved, expires]);
}

/** An entry with no id is called by its line, which moves as the file is edited, so it is known by what it covers. */
export function identityOf({ id, line, clusters, subject, namespaces, checks }: Exception): string {
  return id === `line ${line}` ? JSON.stringify([clusters, subject, namespaces, checks]) : id;
}

/** Of entries with one id, only the first is valid. */
function byIdentity(register: Exception[]): Map<string, Exception> {
  return new Map(register.toReversed().map((entry) => [identityOf(entry), entry]));
}

export function registerEvents(before: Exception[], after: Exception[], day: string): ExceptionEvent[] {
  const [old, current] = [byIdentity(before), byIdentity(after)];
  const events: ExceptionEvent[] = [];
  for (const [identity, entry] of [...current].reverse()) {
    const was = old.get(identity);
    if (!was) events.push({ event: 'added', day, entry });
    else if (termsOf(was) !== termsOf(entry))
      events.push({ event: isRenewal(was, entry) ? 'renewed' : 'amended', day, entry, was });
  }
  for (const [identity, entry] of [...old].reverse())
    if (!current.has(identity)) events.push({ event: 'withdrawn', day, entry });
  return events;
}

export interface ExceptionHistory {
  events: ExceptionSummary['events'];
  /** By identity. */
  renewals: Map<string, number>;
}

export function summariseExceptions(
  standings: ExceptionStatus[],
  { events, renewals }: ExceptionHistory,
  horizon: string,
): ExceptionSummary {
  const summary: ExceptionSummary = { horizon, expiring: [], expired: [], active: [], invalid: [], events };
  for (const standing of standings) {
    const running = standing.expires <= horizon ? 'expiring' : 'active';
    const group = standing.state === 'invalid' || standing.state === 'expired' ? standing.state : running;
    const state = standing.state === 'unused' ? 'unused' : group;
    summary[group].push({ ...standing, state, renewals: renewals.get(identityOf(standing)) ?? 0 });
  }
  return summary;
}

export function allExceptions({ expired, expiring, active, invalid }: ExceptionSummary): ExceptionRow[] {
  return [...expired, ...expiring, ...active, ...invalid];
}
