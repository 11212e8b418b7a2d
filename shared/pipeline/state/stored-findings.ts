import type { Tracked } from '../../governance/tracking.ts';
import type { Objects } from '../../ledger/objects.ts';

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
] as const satisfies (keyof Tracked)[];

/**
 * A cluster can have 100,000 findings made of a few thousand distinct values, so each value is stored once.
 * A column holds an index into `values` for each finding, or -1 where it lacks that field.
 */
interface Packed {
  count: number;
  values: unknown[];
  columns: Partial<Record<keyof Tracked, number[]>>;
}

function pack(findings: Tracked[]): Packed {
  const values: unknown[] = [];
  const bySelf = new Map<unknown, number>([[undefined, -1]]);
  const byText = new Map<string, number>();
  const indexOf = (value: unknown): number => {
    let index = bySelf.get(value);
    if (index !== undefined) return index;
    const text = JSON.stringify(value);
    index = byText.get(text) ?? values.push(value) - 1;
    byText.set(text, index);
    bySelf.set(value, index);
    return index;
  };
  const used = FIELDS.filter((field) => findings.some((finding) => finding[field] !== undefined));
  const columns = Object.fromEntries(used.map((field) => [field, findings.map((finding) => indexOf(finding[field]))]));
  return { count: findings.length, values, columns };
}

function unpack({ count, values, columns }: Packed): Tracked[] {
  const findings = Array.from({ length: count }, (): Record<string, unknown> => ({}));
  for (const [field, column] of Object.entries(columns)) {
    findings.forEach((finding, row) => {
      finding[field] = values[column[row] ?? -1];
    });
  }
  return findings as unknown as Tracked[];
}

export function putFindings(objects: Objects, findings: Tracked[], previous?: string | null): Promise<string> {
  return objects.put('findings', pack(findings), [previous]);
}

export async function getFindings(objects: Pick<Objects, 'get'>, hash: string | null | undefined): Promise<Tracked[]> {
  return hash ? unpack(await objects.get<Packed>(hash)) : [];
}
