import Papa from 'papaparse';
import { InputError } from './errors.ts';
import type { TextFile } from './text.ts';

/** For each field, the other headings that people give its column. */
export type Columns<Field extends string> = Record<Field, string[]>;

export interface SheetRow<Field extends string> {
  line: number;
  cells: Partial<Record<Field, string>>;
  /** Why its cells cannot be trusted to be under the right headings. */
  problem?: string;
}

export interface Sheet<Field extends string> {
  fields: Field[];
  /** Headings that are none of the fields. Their cells are ignored. */
  others: string[];
  rows: SheetRow<Field>[];
}

const DELIMITERS = [',', ';', '\t', '|'];
const HEADER_WITHIN = 50;

function plain(heading: string): string {
  return heading
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_\-*:.]/g, '');
}

export function fieldFor<Field extends string>(columns: Columns<Field>, heading: string): Field | undefined {
  const fields = Object.keys(columns) as Field[];
  return fields.find((field) => [field, ...columns[field]].map(plain).includes(plain(heading)));
}

/** Several values in one cell. */
export function splitList(cell = ''): string[] {
  return cell.split(/[,;|\n]/).flatMap((value) => value.trim() || []);
}

function findHeader<Field extends string>(
  file: TextFile,
  columns: Columns<Field>,
  required: NoInfer<Field>[],
): { delimiter: string; index: number } {
  const candidates = DELIMITERS.flatMap((delimiter) =>
    Papa.parse<string[]>(file.text, { delimiter, preview: HEADER_WITHIN }).data.map((cells, index) => {
      const fields = new Set(cells.flatMap((cell) => fieldFor(columns, cell) ?? []));
      return { delimiter, index, found: fields.size, lacking: required.filter((field) => !fields.has(field)) };
    }),
  );
  const [best] = candidates.sort((a, b) => a.lacking.length - b.lacking.length || b.found - a.found);
  if (best?.lacking.length === 0) return best;
  throw new InputError(
    `${file.name} has no column headed ${(best?.lacking ?? required).join(', ')}. Add it to the header row.`,
  );
}

/** Reads CSV as spreadsheets save it: any common delimiter, and titles or blank rows around the header. */
export function readSheet<Field extends string>(
  file: TextFile,
  columns: Columns<Field>,
  required: NoInfer<Field>[],
): Sheet<Field> {
  if (file.text.trim() === '') throw new InputError(`${file.name} is empty.`);
  const text = file.text.replace(/\r\n?/g, '\n');
  const { delimiter, index } = findHeader({ ...file, text }, columns, required);
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: '\n' });
  let next = 1;
  const records = data.map((cells) => {
    const line = next;
    next += cells.join('').split('\n').length;
    // The apostrophe is how a CSV writer keeps a cell from being run as a formula.
    return { line, cells: cells.map((cell) => cell.trim().replace(/^'(?=[=+\-@])/, '')) };
  });
  const [fault] = errors;
  if (fault)
    throw new InputError(`${file.name}, line ${records[fault.row ?? 0]?.line}: a quoted cell is not closed properly.`);

  const headings = records[index]?.cells ?? [];
  const fields = headings.map((heading) => fieldFor(columns, heading));
  const twice = fields.find((field, at) => field && fields.indexOf(field) < at);
  if (twice) throw new InputError(`${file.name} has two columns for ${twice}. Remove or rename one.`);
  const width = headings.findLastIndex(Boolean) + 1;
  const rows = records.slice(index + 1).flatMap(({ line, cells }): SheetRow<Field>[] => {
    const repeatsHeader = cells.every((cell, at) => cell === (headings[at] ?? ''));
    if (repeatsHeader || !cells.some(Boolean)) return [];
    const row: SheetRow<Field> = { line, cells: {} };
    for (const [at, field] of fields.entries()) if (field && cells[at]) row.cells[field] = cells[at];
    if (cells.slice(width).some(Boolean))
      row.problem = `it has more cells than the header; quote any cell that holds "${delimiter}"`;
    return [row];
  });
  return {
    fields: fields.flatMap((field) => field ?? []),
    others: headings.filter((heading, at) => heading && !fields[at]),
    rows,
  };
}

export type Cell = string | number | null | undefined;

/** Lines of CSV in which no cell is run as a formula. */
export function csvLines(rows: Cell[][]): string {
  return rows.length === 0 ? '' : `${Papa.unparse(rows, { escapeFormulae: /^\s*[=+\-@\t\r＝＋－＠]/ })}\r\n`;
}

/** A whole CSV file. Excel needs the byte order mark to read it as UTF-8. */
export function toCsv(header: string[], rows: Cell[][]): string {
  return `\uFEFF${csvLines([header, ...rows])}`;
}
