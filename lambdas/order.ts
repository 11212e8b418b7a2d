import { type Call, mergeCalls } from '../shared/recheck/events.ts';
import { type RecheckRequest, recheckHeader, takeFollowUp } from '../shared/recheck/recheck.ts';
import type { RunHeader } from '../shared/records/events.ts';
import type { Target } from '../shared/run/plan.ts';
import { config, ledger, STACK } from './deployed.ts';
import { WORK } from './layout.ts';
import { dueTime, type Execution, raise } from './step.ts';
import { getAllWork, keepFirst, listWork, removeWork, runKey } from './work-bucket.ts';

/** Why an execution reads clusters, and which. */
export interface Order {
  header: RunHeader;
  clusters: string[];
}

/** The calls are filed under the execution before they are removed, so that a retry finds the same ones. */
async function takeCalls(id: string, now: Date): Promise<Call[]> {
  const keys = await listWork(WORK.calls);
  const waiting = (await getAllWork<Call>(keys)).map((call, index) => ({ call, key: keys[index] ?? '' }));
  const ripe = waiting.filter(({ call }) => call.notBefore <= now.toISOString());
  const taken = await keepFirst(runKey(id, 'calls'), ripe);
  await removeWork(taken.map(({ key }) => key));
  return taken.map(({ call }) => call);
}

/** Null when an earlier execution has answered all the events that started this one, or a follow-up has nothing left to check. */
export async function runOrder(execution: Execution, fleet: Target[], now: Date): Promise<Order | null> {
  const { id, input } = execution;
  const header = { id, by: STACK, startedAt: dueTime(execution).toISOString() };
  const recheck = (request: RecheckRequest, by: string): Order => ({
    header: { ...header, by, ...recheckHeader(request) },
    clusters: request.clusters,
  });
  if (input.job === 'recheck') return recheck(input, input.by);
  if (input.job === 'follow-up') {
    const again = await takeFollowUp(ledger, input, STACK, now);
    return again && recheck(again, STACK);
  }
  if (input.job !== 'events')
    return { header: { ...header, trigger: input.due ? 'schedule' : 'manual' }, clusters: [] };

  const { request, by, strays } = mergeCalls(await takeCalls(id, now), fleet, config.aws.account);
  raise(
    'RechecksRefused',
    strays.map((name) => `An event called for a recheck of ${name}, which is not in the fleet.`),
  );
  return request && recheck(request, by);
}
