import { extendRetention } from '../../shared/run/retention.ts';
import { ledger } from '../deployed.ts';
import { WORK } from '../layout.ts';
import { count, step } from '../step.ts';
import { checkpoint } from '../work-bucket.ts';

const retained = checkpoint(WORK.retained);

/** Covers every entry since the last pass, whoever wrote it, so the command line needs no right to change a lock. */
export const handler = step(async () => {
  const done = await retained.get();
  const last = (await ledger.head())?.seq ?? 0;
  if (last === done) return;
  count('LocksExtended', await extendRetention(ledger, done < last ? done + 1 : 1, last));
  await retained.set(last);
});
