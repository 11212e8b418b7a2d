import { memo } from '../../rbac/collections.ts';

/** A table that holds each distinct value once. 200,000 grants have only a few thousand roles, times and approvals. */
export interface Packed<Row> {
  fields: (keyof Row)[];
  values: unknown[];
  /** Row after row, an index into `values` for each field. */
  cells: number[];
}

export interface Packer<Row> {
  table: Packed<Row>;
  /** Every row must have every field, so use null for one that is empty. */
  add(row: Row): void;
}

export function packer<Row extends object>(): Packer<Row> {
  const table: Packed<Row> = { fields: [], values: [], cells: [] };
  const plain = new Map<unknown, number>();
  const nested = new Map<unknown, number>();
  function indexOf(value: unknown): number {
    const add = (): number => table.values.push(value) - 1;
    const isNested = typeof value === 'object' && value !== null;
    return isNested ? memo(nested, JSON.stringify(value), add) : memo(plain, value, add);
  }
  return {
    table,
    add(row) {
      if (table.fields.length === 0) table.fields = Object.keys(row) as (keyof Row)[];
      for (const field of table.fields) table.cells.push(indexOf(row[field]));
    },
  };
}

export function* unpackRows<Row>({ fields, values, cells }: Packed<Row>): Generator<Row> {
  for (let at = 0; at < cells.length;) {
    const row: Partial<Record<keyof Row, unknown>> = {};
    for (const field of fields) row[field] = values[cells[at++] ?? 0];
    yield row as Row;
  }
}

export function packRows<Row extends object>(rows: Row[]): Packed<Row> {
  const { table, add } = packer<Row>();
  for (const row of rows) add(row);
  return table;
}
