import { sha256 } from '../ledger/format.ts';
import type { Column } from '../tables/columns.ts';
import { csvHeader, csvRows } from '../tables/csv.ts';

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

export function csvFile<Row>(path: string, columns: Column<Row>[], rows: Iterable<Row> | AsyncIterable<Row>): PackFile {
  async function* content(): AsyncGenerator<string> {
    yield csvHeader(columns);
    const batch: Row[] = [];
    for await (const row of rows) if (batch.push(row) === ROWS_AT_ONCE) yield csvRows(columns, batch.splice(0));
    yield csvRows(columns, batch);
  }
  return { path, content: content() };
}
