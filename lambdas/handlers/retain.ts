import { extendRetention } from '../../shared/pipeline/run/retention.ts';
import { ledger } from '../deployed.ts';
import { WORK } from '../layout.ts';
import { count, step } from '../step.ts';
import { getAllWork, listWork, putWork } from '../work-bucket.ts';

const MARK = `${WORK.marks}/retained.json`;

/** Covers every entry since the last pass, whoever wrote it, so the command line needs no right to change a lock. */
export const handler = step(async () => {
  const [done = 0] = await getAllWork<number>(await listWork(WORK.marks));
  const last = (await ledger.head())?.seq ?? 0;
  if (last === done) return;
  count('LocksExtended', await extendRetention(ledger, done < last ? done + 1 : 1, last));
  await putWork(MARK, last);
});
