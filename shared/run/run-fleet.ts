import pMap from 'p-map';
import { InputError } from '../input/errors.ts';
import type { Entry } from '../ledger/format.ts';
import type { Ledger } from '../ledger/ledger.ts';
import type { RunEvent } from '../records/events.ts';
import { closeRun } from './close.ts';
import { collect, type Outcome, type Reader } from './collect.ts';
import { planRun, type Run, type Target } from './plan.ts';

export interface Pool {
  read: Reader;
  now(): Date;
  concurrency: number;
  /** Someone typed these sources, so if all are bad input that is a mistake to mend, and nothing is recorded. */
  typed?: boolean;
  onDone?(outcome: Outcome): void;
}

/** A whole run in one process. The stack's workflow calls the same three steps. */
export async function runFleet(ledger: Ledger, run: Run, targets: Target[], pool: Pool): Promise<Entry<RunEvent>> {
  const plan = await planRun(ledger, run, targets);
  const outcomes = await pMap(
    plan.tasks,
    async (task) => {
      const outcome = await collect(ledger, run, task, pool.read, pool.now);
      pool.onDone?.(outcome);
      return outcome;
    },
    { concurrency: pool.concurrency },
  );
  const mistakes = outcomes.flatMap((outcome) =>
    'failed' in outcome && outcome.badInput ? outcome.failed.reason : [],
  );
  if (pool.typed && mistakes.length === outcomes.length) throw new InputError([...new Set(mistakes)].join('\n'));
  return closeRun(ledger, plan, outcomes, pool.now());
}
