import type { Severity } from '../checks/finding.ts';
import type { Column, ColumnLayout } from '../tables/columns.ts';
import { type Blocks, capitalised, paragraph, type RichCell, type Table } from './blocks.ts';
import { figure } from './text.ts';

export type TableCell = string | number | RichCell;

export type TableColumn<Row> = Column<Row, TableCell>;

export const NOT_MEASURED = '–';

export function numeric(share: number): ColumnLayout {
  return { share, numeric: true };
}

export function severityCell(severity: Severity): RichCell {
  return { text: capitalised(severity), tone: severity, bold: true };
}

function richCell(cell: TableCell): RichCell {
  return typeof cell === 'object' ? cell : { text: typeof cell === 'number' ? figure(cell) : cell };
}

export interface TableOptions {
  /** Said in place of an empty table. */
  none?: string;
  /** The most rows shown, and where the rest are. */
  cap?: [most: number, rest: string];
}

/** A table of ranked rows. If a cap leaves some out, a note under the table says so. */
export function table<Row>(rows: Row[], columns: TableColumn<Row>[], { none, cap }: TableOptions = {}): Blocks {
  if (rows.length === 0) return none && paragraph(none, 'muted');
  const [most, rest] = cap ?? [rows.length];
  const block: Table = {
    kind: 'table',
    columns: columns.map(([heading, , layout = 1]) =>
      typeof layout === 'number' ? { heading, share: layout, numeric: false } : { heading, ...layout },
    ),
    rows: rows.slice(0, most).map((row) => columns.map(([, cell]) => richCell(cell(row)))),
  };
  const leftOut = `${figure(rows.length - most)} of these ${figure(rows.length)} rows are left out. The whole list is in ${rest}.`;
  return [block, rows.length > most && paragraph(leftOut, 'muted')];
}
