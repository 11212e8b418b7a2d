import pMap from 'p-map';
import { parseSpan } from '../../shared/input/dates.ts';
import { reclaim } from '../../shared/reclaim/reclaim.ts';
import { reclaimerTargets } from '../../shared/run/targets.ts';
import { config, ledger, STACK } from '../deployed.ts';
import { count, logger, raise, step } from '../step.ts';

export const handler = step(async () => {
  const options = { apply: true, by: STACK, now: () => new Date(), timeoutMs: parseSpan(config.timeout).toMillis() };
  const targets = reclaimerTargets(config);
  const results = await pMap(targets, (target) => reclaim(ledger, target, options), { concurrency: 16 });
  const bindings = results.flatMap(({ cluster, bindings }) =>
    bindings.map(({ binding: { name, namespace }, outcome, reason }) => {
      return { cluster, namespace, name, outcome, reason };
    }),
  );
  for (const binding of bindings) logger.info('An expired binding', { binding });
  count('ReclaimRuns', 1);
  count('BindingsReclaimed', bindings.filter(({ outcome }) => outcome === 'deleted').length);
  const unread = results.filter(({ status }) => status !== 'read');
  const failed = bindings.filter(({ outcome }) => outcome === 'failed');
  const problems = [...unread, ...failed].map(({ cluster, reason }) => `${cluster}: ${reason}`);
  raise('ReclaimsFailed', problems);
});
