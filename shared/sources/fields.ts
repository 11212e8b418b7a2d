import { compareText } from '../rbac/collections.ts';

export type Fields = Record<string, unknown>;

/** An object is not what Kubernetes would hold. The message names the field; the catcher adds where it came from. */
export class MalformedError extends Error {
  override readonly name = 'MalformedError';
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

// As in the API server, a field that is null or missing has its type's empty value.

export function fieldsAt(value: unknown, field: string): Fields {
  if (isFields(value)) return value;
  if (value === null || value === undefined) return {};
  throw new MalformedError(`${field} must be a mapping`);
}

export function listAt(value: unknown, field: string): unknown[] {
  if (Array.isArray(value)) return value;
  if (value === null || value === undefined) return [];
  throw new MalformedError(`${field} must be a list`);
}

export function textAt(value: unknown, field: string): string {
  if (typeof value === 'string') return value;
  if (value === null || value === undefined) return '';
  throw new MalformedError(`${field} must be text (put it in quotes)`);
}

export function textsAt(value: unknown, field: string): string[] {
  return listAt(value, field).map((item) => textAt(item, field));
}

export function mappingsAt(value: unknown, field: string): Fields[] {
  return listAt(value, field).map((item) => fieldsAt(item, `each item of ${field}`));
}

export function demand(condition: boolean, problem: string): asserts condition {
  if (!condition) throw new MalformedError(problem);
}

export function byPlace<T extends { name: string; namespace?: string | null }>(a: T, b: T): number {
  return compareText(a.namespace ?? null, b.namespace ?? null) || compareText(a.name, b.name);
}

/** Orders values by their JSON, and drops repeats. */
export function canonical<T>(values: T[]): T[] {
  if (values.length < 2) return values;
  const byJson = new Map(values.map((value) => [JSON.stringify(value), value]));
  return [...byJson].sort(([a], [b]) => compareText(a, b)).map(([, value]) => value);
}
