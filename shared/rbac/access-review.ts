import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { InputError } from '../input/errors.ts';
import type { TextFile } from '../input/text.ts';
import type { Request } from './rules.ts';
import { type Subject, userSubject } from './subject.ts';

export interface AccessReview {
  subjects: Subject[];
  request: Request;
}

const text = z.string().nullish();

const spec = z.object({
  user: text,
  groups: z.array(z.string()).nullish(),
  resourceAttributes: z
    .object({ namespace: text, verb: text, group: text, resource: text, subresource: text, name: text })
    .nullish(),
  nonResourceAttributes: z.object({ verb: text, path: text }).nullish(),
});

function parseReview(line: string): AccessReview | string {
  const json: unknown = JSON.parse(line);
  const parsed = spec.safeParse(typeof json === 'object' && json && 'spec' in json ? json.spec : json);
  if (!parsed.success) return `${toDotPath(parsed.error.issues[0]?.path ?? []) || 'it'} has the wrong type`;
  const { user, groups, resourceAttributes: object, nonResourceAttributes: url } = parsed.data;
  const subjects = [...(user ? [userSubject(user)] : []), ...(groups ?? []).map((group): Subject => `group:${group}`)];
  if (subjects.length === 0) return 'it names no user or groups';
  if (url && !object) return { subjects, request: { verb: url.verb ?? '', path: url.path ?? '' } };
  if (!object || url) return 'it needs exactly one of resourceAttributes and nonResourceAttributes';
  const resource = object.subresource ? `${object.resource ?? ''}/${object.subresource}` : (object.resource ?? '');
  const namespace = object.namespace || null;
  return {
    subjects,
    request: { verb: object.verb ?? '', group: object.group ?? '', resource, name: object.name ?? '', namespace },
  };
}

/** Reads one SubjectAccessReview, or its spec, from each line. */
export function parseAccessReviews({ name, text: lines }: TextFile): AccessReview[] {
  return lines.split('\n').flatMap((line, index) => {
    if (line.trim() === '') return [];
    let review: AccessReview | string;
    try {
      review = parseReview(line);
    } catch {
      review = 'it is not JSON';
    }
    if (typeof review === 'string')
      throw new InputError(`${name}, line ${index + 1} is not a SubjectAccessReview spec: ${review}.`);
    return review;
  });
}
