import * as z from 'zod';
import { parseSpan, SPAN } from '../input/dates.ts';
import { address, oneOrMore } from '../input/schema.ts';
import { span } from './clusters.ts';

export const LONGEST_FOLLOW_UP = '90d';

function spanUpTo(longest: string): z.ZodString {
  const inRange = (text: string): boolean =>
    parseSpan(text).toMillis() > 0 && parseSpan(text).toMillis() <= parseSpan(longest).toMillis();
  return span.refine((text) => !SPAN.test(text) || inRange(text), `write more than nothing, and at most ${longest}.`);
}

export const followUps = z.array(spanUpTo(LONGEST_FOLLOW_UP)).max(10);

const timeOfDay = z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'write a time of day, such as "05:30".');
/** Each divides a day, so that one cron expression holds it. */
const interval = z.enum(['1h', '2h', '3h', '4h', '6h', '8h', '12h', '1d']);
const principal = z.string().regex(/^arn:[\w-]+:iam::\d{12}:(root$|(role|user)\/.)/, 'write the ARN of an IAM role.');
const ids = (kind: string): z.ZodType<string[]> =>
  z.array(z.string().regex(new RegExp(`^${kind}-[0-9a-f]+$`), `write an id that starts with ${kind}-.`)).min(1);

/** The stack. Only `cdk synth`, the functions and `recheck --aws` read it. */
export const aws = z.strictObject({
  name: z
    .string()
    .regex(/^[a-z][a-z0-9-]{2,39}$/, 'use 3 to 40 lower-case letters, digits and hyphens.')
    .default('rbac-ledger'),
  account: z.string().regex(/^\d{12}$/, 'write the 12 digits of an AWS account, in quotes.'),
  region: z.string().regex(/^[a-z]{2,4}(-[a-z]+)+-\d$/, 'write a region, such as eu-west-1.'),
  alarms: oneOrMore(address).refine((all) => all.length > 0, 'name someone to tell.'),
  retention: z
    .strictObject({
      days: z.int().min(1).max(36_500).default(2557),
      mode: z.enum(['governance', 'compliance']).default('governance'),
    })
    .prefault({}),
  auditors: oneOrMore(principal).default([]),
  /** For each folder of the inbox, who may put files there. */
  uploaders: z.record(z.string(), oneOrMore(principal)).default({}),
  inboxDays: z.int().min(2).max(90).default(7),
  snapshots: z.strictObject({ at: timeOfDay.default('05:00'), every: interval.default('1d') }).prefault({}),
  mailAt: timeOfDay.default('08:00'),
  concurrency: z.int().min(1).max(1000).default(8),
  memory: z.int().min(512).max(10_240).default(2048),
  vpc: z.strictObject({ subnets: ids('subnet'), securityGroups: ids('sg') }).optional(),
  rechecks: z
    .strictObject({
      guardDutySeverity: z
        .union([z.number().min(0).max(10), z.literal('off')], { error: 'write a number from 0 to 10, or off.' })
        .default(4),
      newClusters: z.boolean().default(true),
      window: spanUpTo('1h').default('3m'),
      followUps: followUps.default([]),
    })
    .prefault({}),
  reclaim: z
    .strictObject({
      every: interval.default('1h'),
      clusters: z
        .array(z.strictObject({ name: z.string(), roleArn: principal.optional(), secret: z.string().optional() }))
        .min(1),
    })
    .optional(),
});

export type AwsConfig = z.output<typeof aws>;
