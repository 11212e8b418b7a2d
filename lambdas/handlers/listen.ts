import { InputError } from '../../shared/input/errors.ts';
import { type BusEvent, burstEnd, type Call, parseCall } from '../../shared/recheck/events.ts';
import { config } from '../deployed.ts';
import { nameAt, startJob } from '../jobs.ts';
import { WORK } from '../layout.ts';
import { logger, raise, step } from '../step.ts';
import { putWork } from '../work-bucket.ts';

/** Stores the recheck that an event asks for. All events of one time window start the same execution. */
export const handler = step(async (event: BusEvent) => {
  let call: Call;
  try {
    call = parseCall(event, config.aws, config.timeZone, new Date());
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return raise('RechecksRefused', [error.message]);
  }
  await putWork(`${WORK.calls}/${event.id}.json`, call);
  // The clock is read after the write, so the execution that is named here cannot have looked for calls yet.
  const due = burstEnd(Math.max(Date.now(), Date.parse(call.notBefore)), config.aws.rechecks.window);
  await startJob(config.aws, nameAt('events', due), { job: 'events', due });
  logger.info('A recheck is due', { due, reason: call.reason });
});
