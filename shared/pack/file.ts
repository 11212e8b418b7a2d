import { type Cell, csvLines, toCsv } from '../input/sheet.ts';
import { sha256 } from '../ledger/format.ts';
import { type Columns, cellsOf } from './page/sheets.ts';

export interface PackFile {
  /** Relative, with forward slashes, and safe on any file system. */
  path: string;
  /** Read it to its end before asking for the next file. */
  content: Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;
}

const PLAIN = /^(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,47}$/;

/** Any other name gets a hash, so that two never meet, even where letter case is ignored. */
export function safeName(name: string): string {
  if (PLAIN.test(name)) return name;
  const readable = name.replace(/[^\w-]+/g, '-').replace(/^-|-$/g, '');
  return `${readable.slice(-40)}~${sha256(name).slice(0, 12)}`.replace(/^[-~]/, '_');
}

const ROWS_AT_ONCE = 2000;

export function sheetFile(path: string, header: string[], rows: Iterable<Cell[]> | AsyncIterable<Cell[]>): PackFile {
  async function* content(): AsyncGenerator<string> {
    yield toCsv(header, []);
    const batch: Cell[][] = [];
    for await (const row of rows) if (batch.push(row) === ROWS_AT_ONCE) yield csvLines(batch.splice(0));
    yield csvLines(batch);
  }
  return { path, content: content() };
}

export function csvFile<Row>(
  path: string,
  columns: Columns<Row>,
  rows: Iterable<Row> | AsyncIterable<Row>,
  wanted: (row: Row) => boolean = () => true,
): PackFile {
  async function* cells(): AsyncGenerator<Cell[]> {
    for await (const row of rows) if (wanted(row)) yield cellsOf(columns, row);
  }
  return sheetFile(path, Object.keys(columns), cells());
}
