import type { Config } from '../../shared/config/config.ts';
import { loadPolicy } from '../../shared/config/load-policy.ts';
import type { Policy } from '../../shared/governance/policy.ts';
import { addToDay, toDay } from '../../shared/input/dates.ts';
import type { TextFile } from '../../shared/input/text.ts';
import type { Ledger } from '../../shared/ledger/ledger.ts';
import { memo } from '../../shared/rbac/collections.ts';
import { KUBERNETES_DEFAULTS } from '../../shared/rbac/defaults.ts';
import { recordedPolicy } from '../../shared/records/fleet.ts';
import type { Reader } from '../../shared/run/collect.ts';
import type { Target } from '../../shared/run/plan.ts';
import { runFleet } from '../../shared/run/run-fleet.ts';
import { importFiles } from '../../shared/sources/files/read-files.ts';
import { type Reading, UnreadableError } from '../../shared/sources/source.ts';
import { CLUSTERS, DAYS, type DemoDay, demoObjects, isDown } from './fleet.ts';
import { freshCluster } from './objects.ts';
import { policyFiles } from './policy.ts';

export const DEMO_RUNNER = 'demo';
const DAY_MS = 86_400_000;
const TARGETS: Target[] = CLUSTERS.map((name) => ({ name, source: { kind: 'kubeconfig', context: name } }));

export function dayBefore(today: Date, ago: number): DemoDay {
  return { ago, date: (days) => addToDay(toDay(today, 'UTC'), { days: -days }) };
}

/** Stands in for the API servers: each day's objects go through the reader of files. */
function readerFor(day: DemoDay, readings: Map<string, Promise<Reading>>): Reader {
  return async (source, options) => {
    const name = source.kind === 'kubeconfig' ? source.context : '';
    const server = `https://${name}.demo.invalid`;
    if (isDown(name, day)) throw new UnreadableError(`${server} did not answer: the site's uplink is down.`);
    const objects = demoObjects(name, day);
    const reading = await memo(readings, JSON.stringify(objects), () => {
      const items = [...freshCluster(), ...objects];
      const bytes = Buffer.from(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
      return importFiles([{ name, key: name, modified: 0, read: () => bytes }], { path: name, name }, options);
    });
    const version = `v${KUBERNETES_DEFAULTS.versions.at(-1)}`;
    return {
      ...reading,
      snapshot: { ...reading.snapshot, server: { version, platform: 'kubernetes' } },
      gaps: {},
      takenAt: options.now().toISOString(),
      origin: { kind: 'api', server, user: DEMO_RUNNER, resourceVersion: String(DAYS - day.ago + 1), oneInstant: true },
    };
  };
}

export async function policyOn(ledger: Ledger, config: Config, day: DemoDay, now: Date): Promise<Policy> {
  const files = policyFiles(day);
  const read = async (name: string): Promise<TextFile> => ({ name, text: files[name] ?? '' });
  return loadPolicy({ config, read, previous: await recordedPolicy(ledger), now });
}

/** One scheduled run for each day of the demo's history, the last of them now. */
export async function recordHistory(
  ledger: Ledger,
  config: Config,
  today: Date,
  onDay: (day: DemoDay) => void,
): Promise<void> {
  const readings = new Map<string, Promise<Reading>>();
  for (let ago = DAYS; ago >= 0; ago--) {
    const day = dayBefore(today, ago);
    const now = new Date(today.getTime() - ago * DAY_MS);
    const policy = await policyOn(ledger, config, day, now);
    const startedAt = now.toISOString();
    const header = { id: `demo-${day.date(ago)}`, trigger: 'schedule', by: DEMO_RUNNER, startedAt } as const;
    await runFleet(ledger, { header, policy, timeoutMs: DAY_MS }, TARGETS, {
      read: readerFor(day, readings),
      now: () => now,
      concurrency: TARGETS.length,
    });
    onDay(day);
  }
}
