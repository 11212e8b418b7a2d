import type { TrackedFinding } from '../governance/tracking.ts';
import type { Objects } from '../ledger/objects.ts';
import { remembered } from '../rbac/collections.ts';
import type { Rule } from '../rbac/snapshot.ts';

const FIELDS = [
  'check',
  'subject',
  'namespace',
  'severity',
  'via',
  'rules',
  'held',
  'extent',
  'detail',
  'claims',
  'accepted',
  'template',
  'firstSeen',
  'recorded',
  'reopened',
  'earlier',
  'closed',
  'unconfirmed',
] as const satisfies (keyof TrackedFinding)[];

/** Objects of one shape are much quicker to fill and to read. */
const BLANK = Object.fromEntries(FIELDS.map((field) => [field, undefined]));

/** Their lists are made of few rules in many mixtures, so each rule is a value of its own. */
const RULE_LISTS: string[] = ['rules', 'held'];

/**
 * A cluster can have 100,000 findings that share their rules, paths and names, so what they share is stored once.
 * A column holds an index into `values` for each finding, or -1 where it lacks that field.
 */
interface Packed {
  count: number;
  values: unknown[];
  columns: Partial<Record<keyof TrackedFinding, number[]>>;
}

function pack(findings: TrackedFinding[]): Packed {
  const values: unknown[] = [];
  const indexes = new Map<unknown, number>([[undefined, -1]]);
  function indexOf(value: unknown, isRuleList = false): number {
    let index = indexes.get(value);
    if (index === undefined) {
      index = values.push(isRuleList ? (value as Rule[]).map((rule) => indexOf(rule)) : value) - 1;
      indexes.set(value, index);
    }
    return index;
  }
  const columns: Packed['columns'] = {};
  for (const field of FIELDS) {
    const isRuleList = RULE_LISTS.includes(field);
    // Neighbours mostly share a value, which saves looking it up.
    let last: unknown;
    let index = -1;
    const column = findings.map(({ [field]: value }) => {
      if (value !== last) index = indexOf(value, isRuleList);
      last = value;
      return index;
    });
    if (column.some((each) => each >= 0)) columns[field] = column;
  }
  return { count: findings.length, values, columns };
}

function unpack({ count, values, columns }: Packed): TrackedFinding[] {
  const listAt = remembered((index: number) => (values[index] as number[]).map((at) => values[at]));
  const findings = Array.from({ length: count }, (): Record<string, unknown> => ({ ...BLANK }));
  for (const [field, column] of Object.entries(columns)) {
    const isRuleList = RULE_LISTS.includes(field);
    findings.forEach((finding, row) => {
      const index = column[row] ?? -1;
      if (index >= 0) finding[field] = isRuleList ? listAt(index) : values[index];
    });
  }
  return findings as unknown as TrackedFinding[];
}

export function putFindings(objects: Objects, findings: TrackedFinding[], previous?: string | null): Promise<string> {
  return objects.put('findings', pack(findings), [previous]);
}

export async function getFindings(
  objects: Pick<Objects, 'get'>,
  hash: string | null | undefined,
): Promise<TrackedFinding[]> {
  return hash ? unpack(await objects.get<Packed>(hash)) : [];
}
