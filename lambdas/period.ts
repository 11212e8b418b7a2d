import { periodBefore } from '../shared/governance/period.ts';
import { config } from './deployed.ts';
import { dueTime, type Execution } from './step.ts';

/** The month or quarter that had last ended when a job was due. */
export function periodDue(execution: Execution): string {
  return periodBefore(execution.input.job === 'quarterly' ? 'quarter' : 'month', dueTime(execution), config).name;
}
