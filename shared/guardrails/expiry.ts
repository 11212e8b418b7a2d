import { DateTime } from 'luxon';
import type { Binding } from '../rbac/snapshot.ts';

export const ANNOTATIONS = {
  expires: 'rbac-ledger.io/expires',
  owner: 'rbac-ledger.io/owner',
  approver: 'rbac-ledger.io/approver',
  ticket: 'rbac-ledger.io/ticket',
  digest: 'rbac-ledger.io/digest',
  temporary: 'rbac-ledger.io/temporary',
} as const;

export interface ExpiryMark {
  /** The label or annotation, and its text. */
  key: string;
  value: string;
  /** Null if it is unreadable, or counts from a creation time that is not on record, as in rendered manifests. */
  expires: string | null;
  unreadable: boolean;
}

/** A moment, or milliseconds from the binding's creation. Undefined is unreadable. */
type ParsedExpiry = DateTime | number | undefined;

const DAY = /^\d{4}-\d\d-\d\d$/;
const UNIT_MS: [RegExp, number][] = [
  [/^ms$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|wks?|weeks?)$/, 604_800_000],
];

function parseInstantAs(form: RegExp, text: string): ParsedExpiry {
  return form.test(text) ? DateTime.fromISO(text, { zone: 'utc' }) : undefined;
}

/** The units are those of go-openapi/strfmt, by which Kyverno reads a duration. */
function parseDurationAs(form: RegExp, text: string): ParsedExpiry {
  if (!form.test(text)) return undefined;
  const terms = [...text.matchAll(/([\d.]+)([a-z]+)/g)].map(
    ([, count, unit = '']) => Number(count) * (UNIT_MS.find(([name]) => name.test(unit))?.[1] ?? Number.NaN),
  );
  const total = terms.reduce((sum, term) => sum + term, 0);
  return Number.isFinite(total) ? total : undefined;
}

/** The labels and annotations by which tools expire a binding. Each is read in only the forms that its tool accepts. */
const MARKS: { key: string; field: 'labels' | 'annotations'; read(text: string): ParsedExpiry }[] = [
  {
    key: ANNOTATIONS.expires,
    field: 'annotations',
    read: (text) =>
      DAY.test(text)
        ? DateTime.fromISO(text, { zone: 'utc' }).endOf('day')
        : parseInstantAs(/^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)$/, text),
  },
  {
    key: 'cleanup.kyverno.io/ttl',
    field: 'labels',
    read: (text) =>
      parseDurationAs(/^(\d+(\.\d+)?[a-z]+)+$/, text) ??
      parseInstantAs(/^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\dZ)?$/, text.replace(/T(\d\d)(\d\d)(\d\d)Z$/, 'T$1:$2:$3Z')),
  },
  { key: 'janitor/ttl', field: 'annotations', read: (text) => parseDurationAs(/^\d+[smhdw]$/, text) },
  {
    key: 'janitor/expires',
    field: 'annotations',
    read: (text) => parseInstantAs(/^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\dZ)?)?$/, text),
  },
];

export function readExpiryMarks(binding: Pick<Binding, 'labels' | 'annotations' | 'created'>): ExpiryMark[] {
  return MARKS.flatMap(({ key, field, read }): ExpiryMark | [] => {
    const value = binding[field]?.[key];
    if (value === undefined || (key === 'janitor/ttl' && value === 'forever')) return [];
    const parsed = read(value.trim());
    if (typeof parsed === 'number' && !binding.created) return { key, value, expires: null, unreadable: false };
    const time = typeof parsed === 'number' ? DateTime.fromISO(binding.created ?? '').plus(parsed) : parsed;
    // Instants are compared as text, which holds for four-digit years.
    const expires = time?.isValid && time.toUTC().year <= 9999 ? time.toJSDate().toISOString() : null;
    return { key, value, expires, unreadable: expires === null };
  });
}
