import stringWidth from 'fast-string-width';
import type { Severity } from '../checks/finding.ts';
import { capitalised, figure } from '../rbac/describe.ts';
import type { Column, ColumnLayout } from '../tables/columns.ts';
import { type Blocks, paragraph, type RichCell, type Table } from './blocks.ts';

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
/** Cuts out the middle, since long names mostly differ at their ends. */
export function clipped(text: string, most: number): string {
  if (text.length * 2 <= most) return text;
  const characters = [...text];
  const room = Math.floor((most * characters.length) / Math.max(stringWidth(text), characters.length));
  if (characters.length <= room) return text;
  const tail = Math.floor(room / 3);
  return `${characters.slice(0, room - tail - 1).join('')}…${characters.slice(-tail).join('')}`;
}
