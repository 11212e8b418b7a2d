import Papa from 'papaparse';
import { escapeCell } from '../input/printable.ts';
import type { Cell, Column } from './columns.ts';

/** No cell of a CSV file is hidden from its reader or run as a formula, whether it is split on commas or on semicolons. */
function toLines(rows: Cell[][]): string {
  const safe = rows.map((cells) => cells.map((cell) => (typeof cell === 'string' ? escapeCell(cell) : cell)));
  const quotes = (cell: Cell): boolean => typeof cell === 'string' && cell.includes(';');
  return rows.length === 0 ? '' : `${Papa.unparse(safe, { quotes })}\r\n`;
}

/** Excel needs the byte order mark to read a file as UTF-8. */
export function csvHeader<Row>(columns: Column<Row>[]): string {
  return `\uFEFF${toLines([columns.map(([heading]) => heading)])}`;
}

export function csvRows<Row>(columns: Column<Row>[], rows: Row[]): string {
  return toLines(rows.map((row) => columns.map(([, cell]) => cell(row))));
}

export function toCsv<Row>(columns: Column<Row>[], rows: Row[]): string {
  return csvHeader(columns) + csvRows(columns, rows);
}
