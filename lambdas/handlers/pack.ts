import { createLarge } from '../../shared/ledger/s3-upload.ts';
import { packFiles } from '../../shared/pack/pack.ts';
import { zipPack } from '../../shared/pack/zip.ts';
import { config, ledger, periodDue } from '../deployed.ts';
import { PACKS } from '../layout.ts';
import { type Execution, logger, step } from '../step.ts';

/** A pack is named after the ledger's head, so that a second one of a period never has to replace the first. */
export const handler = step(async (execution: Execution) => {
  const period = periodDue(execution);
  const name = `evidence-${period}-at-${(await ledger.head())?.seq}`;
  const key = `${PACKS}/${name}.zip`;
  await createLarge(config.store, key, zipPack(packFiles(ledger, { now: new Date(), period }), name));
  logger.info('Wrote the evidence pack', { key });
});
