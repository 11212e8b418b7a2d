import * as z from 'zod';
import { address, oneOrMore } from '../input/schema.ts';

const smtp = z.strictObject({
  host: z.string().regex(/^[\w.:-]+$/, 'write a host name alone, such as smtp.example.com.'),
  port: z.int().min(1).max(65_535).default(587),
  user: z.string().optional(),
  password: z.never({ error: 'remove this, and set RBAC_LEDGER_SMTP_PASSWORD in the environment.' }).optional(),
  tls: z.enum(['starttls', 'implicit', 'none']).optional(),
});

const ses = z.strictObject({ region: z.string().optional(), configurationSet: z.string().optional() });

export const mail = z
  .strictObject({
    from: address,
    compliance: oneOrMore(address).refine((list) => list.length > 0, 'write at least one address.'),
    alerts: oneOrMore(address)
      .refine((list) => list.length > 0, 'write at least one address, or leave this out to alert compliance.')
      .optional(),
    smtp: smtp.optional(),
    ses: ses.optional(),
    maxAttachmentMb: z.number().min(0).max(25, 'write 25 or less: SES takes no more.').default(7),
  })
  .refine((given) => !(given.smtp && given.ses), 'it has both smtp and ses. Keep one.');

export type MailConfig = z.output<typeof mail>;
