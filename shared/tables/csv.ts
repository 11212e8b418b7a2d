import { printable } from '../input/printable.ts';
import { type Cell, csvLines, toCsv } from '../input/sheet.ts';
import { memo } from '../rbac/collections.ts';

export interface Sheet {
  header: string[];
  rows: Cell[][];
}

export type Fields<T> = Record<string, (item: T) => Cell>;

export function sheetOf<T>(items: T[], fields: Fields<T>): Sheet {
  const cells = Object.values(fields);
  return { header: Object.keys(fields), rows: items.map((item) => cells.map((cell) => cell(item))) };
}

/** Most cells of a large sheet repeat, so each value is quoted once. A printable one has no line break to split on. */
export function linesOf(rows: Cell[][]): string {
  const places = new Map<Cell, number>();
  const next = (): number => places.size;
  const placeOf = (cell: Cell): number => memo(places, cell, next);
  const indexed = rows.map((row) => row.map(placeOf));
  const column = [...places.keys()].map((cell) => [typeof cell === 'string' ? printable(cell) : cell]);
  const quoted = csvLines(column).split('\r\n');
  return indexed.map((row) => `${row.map((place) => quoted[place]).join()}\r\n`).join('');
}

/** A whole file, in which every cell is printable. */
export function csvOf({ header, rows }: Sheet): Buffer {
  return Buffer.from(toCsv(header.map(printable), []) + linesOf(rows));
}
