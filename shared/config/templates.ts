import * as z from 'zod';
import { BUILT_IN_TEMPLATES, type Template } from '../governance/built-in-templates.ts';
import { amountsToAdmin } from '../governance/templates.ts';
import { oneOrMore, parsedBy } from '../input/schema.ts';
import { parseSubject, subjectKind } from '../rbac/subject.ts';

export const subjectPattern = parsedBy(parseSubject);
const names = oneOrMore(z.string().min(1));
const some = z.array(z.string()).min(1);

const rule = z.union(
  [
    z.strictObject({ verbs: some, apiGroups: some, resources: some, resourceNames: some.optional() }),
    z.strictObject({ verbs: some, nonResourceURLs: some }),
  ],
  { error: 'write lists of verbs, apiGroups and resources, as in a ClusterRole.' },
);

/** A template of the user's own, or the holders and limits of a built-in one. */
const template = z
  .strictObject({
    name: z.string().regex(/^[a-z0-9][a-z0-9.-]*$/, 'use lower-case letters, digits and hyphens.'),
    description: z.string().optional(),
    rules: z.array(rule).min(1).optional(),
    holders: oneOrMore(subjectPattern).default([]),
    scopes: names.optional(),
    environments: names.optional(),
  })
  .transform((given, context): Template => {
    const builtIn = BUILT_IN_TEMPLATES.find(({ name }) => name === given.name);
    const rules = given.rules ?? builtIn?.rules ?? [];
    const refuse = (message: string): void => context.addIssue({ code: 'custom', path: ['rules'], message });
    if (rules.length === 0)
      refuse(`give its rules, or name one of ${BUILT_IN_TEMPLATES.map(({ name }) => name).join(', ')}.`);
    const admin = amountsToAdmin(rules);
    if (admin) refuse(`allowing ${admin} amounts to cluster-admin. Remove it, and record such access as an exception.`);
    return {
      name: given.name,
      description: given.description ?? builtIn?.description ?? '',
      rules,
      kinds: [...new Set([...(builtIn?.kinds ?? []), ...given.holders.map(subjectKind)])],
      holders: given.holders,
      scopes: given.scopes ?? builtIn?.scopes ?? ['*'],
      environments: given.environments?.map((each) => each.toLowerCase().replace(/^prod$/, 'production')) ?? ['*'],
    };
  });

export const templates = z
  .array(template)
  .transform((given) => [
    ...given,
    ...BUILT_IN_TEMPLATES.filter((each) => !given.some(({ name }) => name === each.name)),
  ]);
