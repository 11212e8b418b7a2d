import { compress } from '../../ledger/format.ts';
import type { Column } from '../../tables/columns.ts';
import { csvHeader, csvRows } from '../../tables/csv.ts';
import type { ReportFile } from '../store.ts';

/** Excel opens 1,048,576 rows and drops the rest, so a longer sheet goes on in a second file. */
const MOST_ROWS = 1_000_000;

interface SheetWriter<Row> {
  add(rows: Row[]): Promise<void>;
  files(): ReportFile[];
}

/** Each batch of rows is a gzip member of its own, so that only compressed text is held. */
export async function sheetWriter<Row>(name: string, columns: Column<Row>[]): Promise<SheetWriter<Row>> {
  const top = await compress(Buffer.from(csvHeader(columns)));
  let part = { members: [top], rows: 0 };
  const parts = [part];
  return {
    async add(rows) {
      if (part.rows > 0 && part.rows + rows.length > MOST_ROWS) {
        part = { members: [top], rows: 0 };
        parts.push(part);
      }
      part.rows += rows.length;
      part.members.push(await compress(Buffer.from(csvRows(columns, rows))));
    },
    files: () =>
      parts.map(({ members }, index) => ({
        name: `${name}${index > 0 ? `-${index + 1}` : ''}.csv`,
        bytes: Buffer.concat(members),
        gzipped: true,
      })),
  };
}
