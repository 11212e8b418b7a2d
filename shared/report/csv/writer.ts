import pMap from 'p-map';
import { compress } from '../../ledger/format.ts';
import type { Column } from '../../tables/columns.ts';
import { csvHeader, csvRows } from '../../tables/csv.ts';
import type { ReportFile } from '../store.ts';

/** Excel opens 1,048,576 rows and drops the rest, so a longer sheet goes on in a second file. */
const MOST_ROWS = 1_000_000;

interface SheetWriter<Row> {
  add(rows: Row[]): void;
  files(): Promise<ReportFile[]>;
}

/** Each batch of rows is a gzip member of its own, made while the next is worked out. Only compressed text is held. */
export function sheetWriter<Row>(name: string, columns: Column<Row>[]): SheetWriter<Row> {
  const top = compress(Buffer.from(csvHeader(columns)));
  let part = { members: [top], rows: 0 };
  const parts = [part];
  return {
    add(rows) {
      if (part.rows > 0 && part.rows + rows.length > MOST_ROWS) {
        part = { members: [top], rows: 0 };
        parts.push(part);
      }
      part.rows += rows.length;
      part.members.push(compress(Buffer.from(csvRows(columns, rows))));
    },
    files: () =>
      pMap(parts, async ({ members }, index) => ({
        name: `${name}${index > 0 ? `-${index + 1}` : ''}.csv`,
        bytes: Buffer.concat(await Promise.all(members)),
        gzipped: true,
      })),
  };
}
