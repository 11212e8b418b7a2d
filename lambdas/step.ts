import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
import type { Job } from './jobs.ts';
import type { Metric } from './metrics.ts';

export const logger = new Logger();
const metrics = new Metrics();

/** What the workflow hands to each step. Nothing in it grows with the fleet. */
export interface Execution {
  id: string;
  startedAt: string;
  input: Job;
}

/** A schedule counts from when it was due, however late it was started. */
export function dueTime({ input, startedAt }: Execution): Date {
  return new Date(input.due ?? startedAt);
}

export function count(metric: Metric, value: number): void {
  metrics.addMetric(metric, MetricUnit.Count, value);
}

/** Logs each problem and counts them all, for a metric that has an alarm. */
export function raise(metric: Metric, problems: string[]): void {
  for (const problem of problems) logger.error(problem, { metric });
  count(metric, problems.length);
}

type Context = Parameters<Logger['addContext']>[0];

export function step<Input extends { id?: string }, Result>(
  work: (input: Input) => Promise<Result>,
): (input: Input, context: Context) => Promise<Result> {
  return async (input, context) => {
    logger.addContext(context);
    logger.appendKeys({ id: input.id });
    try {
      return await work(input);
    } catch (error) {
      logger.error('The step failed', { error });
      throw error;
    } finally {
      if (metrics.hasStoredMetrics()) metrics.publishStoredMetrics();
    }
  };
}
