export type Cell = string | number | null | undefined;

/** A column of any table: a CSV file, the terminal, a PDF or a mail. Only the last two need a layout. */
export type Column<Row, Value = Cell> = [heading: string, cell: (row: Row) => Value, layout?: ColumnLayout];

/** A column's width, relative to the other columns. Numbers are set flush right. */
export type ColumnLayout = number | { share: number; numeric: true };

/** The same columns, for rows that hold what they show. */
export function columnsVia<Row, Inner>(pick: (row: Row) => Inner, columns: Column<Inner>[]): Column<Row>[] {
  return columns.map(([heading, cell]) => [heading, (row) => cell(pick(row))]);
}

/** Columns that show the fields of their own names. */
export function fieldColumns<Field extends string>(...fields: Field[]): Column<Partial<Record<Field, Cell>>>[] {
  return fields.map((field) => [field, (row) => row[field]]);
}
