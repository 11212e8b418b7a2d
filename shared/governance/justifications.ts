import * as z from 'zod';
import { oneOrMore, parsedBy, parseWith } from '../input/schema.ts';
import type { TextFile } from '../input/text.ts';
import type { Rule } from '../rbac/snapshot.ts';
import { parseSubject } from '../rbac/subject.ts';

/** Why a subject holds a role, or some of its rules. It explains, and approves nothing. */
export interface Justification {
  subject: string;
  cluster: string[];
  role: string;
  /** Left out, the reason is for holding the role at all. */
  rule?: Rule;
  reason: string;
  /** The step of an operator's workflow that needs it. */
  step?: string;
}

const names = oneOrMore(z.string());

const entry = z
  .strictObject({
    subject: parsedBy(parseSubject),
    cluster: names.default(['*']),
    role: z.string().default('*'),
    apiGroups: names.default(['']),
    resources: names.optional(),
    nonResourceURLs: names.optional(),
    verbs: names.default(['*']),
    reason: z.string().min(1),
    step: z.coerce.string().optional(),
  })
  .transform(({ apiGroups, resources, nonResourceURLs, verbs, ...rest }): Justification => {
    const rule = resources ? { verbs, apiGroups, resources } : nonResourceURLs && { verbs, nonResourceURLs };
    return { ...rest, role: /^\*$|\//.test(rest.role) ? rest.role : `*Role/${rest.role}`, rule };
  });

export function parseJustifications(file: TextFile): Justification[] {
  return parseWith(z.array(entry).default([]), file);
}
