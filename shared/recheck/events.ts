import * as z from 'zod';
import { type AwsConfig, followUps } from '../config/aws.ts';
import { parseInstant, parseSpan } from '../input/dates.ts';
import { InputError } from '../input/errors.ts';
import { fits, literally } from '../input/pattern.ts';
import { oneOrMore, parseWith } from '../input/schema.ts';
import { sortedSet } from '../rbac/collections.ts';
import { formatList } from '../rbac/describe.ts';
import { discoveredName, eksName } from '../run/discovery.ts';
import type { Target } from '../run/plan.ts';
import type { RecheckRequest } from './recheck.ts';

export const RECHECK_EVENT = 'rbac-ledger recheck';

/** EKS takes some ten minutes to make a cluster, and its owner a few more to let the collector in. */
const CREATION_MS = 30 * 60_000;

export interface BusEvent {
  id: string;
  source: string;
  'detail-type': string;
  account: string;
  region: string;
  detail: unknown;
}

/** One event's call for a recheck, while it waits for the rest of its burst. */
export interface Call {
  reason: string;
  by: string;
  since?: string;
  /** Patterns of the fleet's names, or the names that discovery would give. None calls for all. */
  clusters: string[];
  followUps: string[];
  notBefore: string;
}

const recheckDetail = z.strictObject({
  reason: z.string().trim().min(1, 'say why.').max(500),
  since: z.string().optional(),
  clusters: oneOrMore(z.string().min(1)).default([]),
  followUps: followUps.optional(),
});

const guardDutyDetail = z.object({
  type: z.string(),
  accountId: z.string(),
  region: z.string(),
  resource: z.object({ eksClusterDetails: z.object({ name: z.string() }).optional() }).prefault({}),
  service: z.object({ eventFirstSeen: z.string().optional() }).prefault({}),
});

const createClusterDetail = z.object({ requestParameters: z.object({ name: z.string() }) });

/** Throws InputError for an event that cannot be read. */
export function parseCall(event: BusEvent, { rechecks }: AwsConfig, zone: string, now: Date): Call {
  const file = { name: `The event ${event.id}`, text: JSON.stringify(event.detail) };
  const instant = (text?: string): string | undefined => text && parseInstant(text, 'start', zone, now).toISOString();
  const usual = {
    by: `${event.source} in ${event.account}`,
    followUps: rechecks.followUps,
    notBefore: now.toISOString(),
  };
  if (event['detail-type'] === RECHECK_EVENT) {
    const asked = parseWith(recheckDetail, file);
    const since = instant(asked.since);
    if (since && since > usual.notBefore) throw new InputError(`${file.name}: since: ${asked.since} is in the future.`);
    return { ...usual, ...asked, since, followUps: asked.followUps ?? usual.followUps };
  }
  if (event.source === 'aws.guardduty') {
    const { type, accountId: account, region, resource, service } = parseWith(guardDutyDetail, file);
    const name = resource.eksClusterDetails?.name;
    const clusters = name ? [discoveredName({ name, region, account })] : [];
    const reason = `GuardDuty found ${type}${name ? ` on ${name}` : ''}`;
    return { ...usual, reason, since: instant(service.eventFirstSeen), clusters };
  }
  const { name } = parseWith(createClusterDetail, file).requestParameters;
  return {
    ...usual,
    reason: `The EKS cluster ${name} was created`,
    clusters: [discoveredName({ name, region: event.region, account: event.account })],
    followUps: [],
    notBefore: new Date(now.getTime() + CREATION_MS).toISOString(),
  };
}

/**
 * When the recheck for a call of this instant starts: at the end of the window after its own. So a burst no longer
 * than a window is whole by then even if it crosses into the next, and no two rechecks start within a window.
 */
export function burstEnd(instant: number, window: string): string {
  const length = parseSpan(window).toMillis();
  return new Date((Math.floor(instant / length) + 2) * length).toISOString();
}

interface Burst {
  /** Null when no call names a cluster of the fleet. */
  request: RecheckRequest | null;
  by: string;
  /** The patterns that match no cluster of the fleet. The recheck goes ahead without them. */
  strays: string[];
}

export function mergeCalls(calls: Call[], targets: Target[], ownAccount: string): Burst {
  const aliases = targets.map((target) => ({ name: target.name, eks: eksName(target, ownAccount) }));
  const matches = new Map(
    sortedSet(calls.flatMap(({ clusters }) => clusters)).map((pattern) => [
      pattern,
      aliases.filter(({ name, eks }) => fits(pattern, name) || pattern === eks).map(({ name }) => literally(name)),
    ]),
  );
  const named = ({ clusters }: Call): string[] => clusters.flatMap((pattern) => matches.get(pattern) ?? []);
  const accepted = calls.filter((call) => call.clusters.length === 0 || named(call).length > 0);
  const [earliest] = sortedSet(accepted.flatMap(({ since }) => since ?? []));
  const request = {
    reason: formatList([...new Set(accepted.map(({ reason }) => reason))], 5),
    since: earliest ? { time: earliest } : undefined,
    clusters: accepted.some(({ clusters }) => clusters.length === 0) ? [] : sortedSet(accepted.flatMap(named)),
    followUps: accepted.flatMap((call) => call.followUps),
  };
  return {
    request: accepted.length > 0 ? request : null,
    by: formatList(sortedSet(accepted.map(({ by }) => by)), 5),
    strays: [...matches].flatMap(([pattern, names]) => (names.length === 0 ? pattern : [])),
  };
}
