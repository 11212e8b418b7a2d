import { compareText } from '../rbac/collections.ts';

export type JsonObject = Record<string, unknown>;

/** An object is not what Kubernetes would hold. The message names the field; the catcher adds where it came from. */
export class MalformedError extends Error {
  override readonly name = 'MalformedError';
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

// As in the API server, a field that is null or missing has its type's empty value.

export function objectAt(value: unknown, field: string): JsonObject {
  if (isJsonObject(value)) return value;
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

export function objectsAt(value: unknown, field: string): JsonObject[] {
  return listAt(value, field).map((item) => objectAt(item, `each item of ${field}`));
}

export function validate(condition: boolean, problem: string): asserts condition {
  if (!condition) throw new MalformedError(problem);
}

export function byNamespaceAndName<T extends { name: string; namespace?: string | null }>(a: T, b: T): number {
  return compareText(a.namespace ?? null, b.namespace ?? null) || compareText(a.name, b.name);
}

/** Orders values by their JSON, and drops repeats. */
export function canonical<T>(values: T[]): T[] {
  if (values.length < 2) return values;
  const byJson = new Map(values.map((value) => [JSON.stringify(value), value]));
  return [...byJson].sort(([a], [b]) => compareText(a, b)).map(([, value]) => value);
}
