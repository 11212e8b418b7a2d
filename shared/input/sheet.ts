import Papa from 'papaparse';
import { InputError } from './errors.ts';
import { unescapeCell } from './printable.ts';
import type { TextFile } from './text.ts';

/** For each field, the other headings that people give its column. */
export type HeadingAliases<Field extends string> = Record<Field, string[]>;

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

/** Returns a look-up of the field that a heading stands for. */
export function fieldsBy<Field extends string>(columns: HeadingAliases<Field>): (heading: string) => Field | undefined {
  const names = (Object.keys(columns) as Field[]).flatMap((field) =>
    [field, ...columns[field]].map((name): [string, Field] => [plain(name), field]),
  );
  const fields = new Map(names.reverse());
  return (heading) => fields.get(plain(heading));
}

/** Several values in one cell. */
export function splitList(cell = ''): string[] {
  return cell.split(/[,;|\n]/).flatMap((value) => value.trim() || []);
}

/** The fields that a sheet must have. Of an inner list, one is enough. */
type Needed<Field extends string> = (Field | Field[])[];

function lacking<Field extends string>(required: Needed<Field>, fields: (Field | undefined)[]): string[] {
  const choices = required.map((each) => [each].flat() as Field[]);
  return choices.filter((any) => !any.some((field) => fields.includes(field))).map((any) => any.join(' or '));
}

function findHeader<Field extends string>(
  file: TextFile,
  fieldOf: (heading: string) => Field | undefined,
  required: Needed<Field>,
): { delimiter: string; index: number } {
  const candidates = DELIMITERS.flatMap((delimiter) =>
    Papa.parse<string[]>(file.text, { delimiter, preview: HEADER_WITHIN }).data.map((cells, index) => {
      const fields = cells.flatMap((cell) => fieldOf(cell) ?? []);
      return { delimiter, index, found: new Set(fields).size, missing: lacking(required, fields) };
    }),
  );
  const [best] = candidates.sort((a, b) => a.missing.length - b.missing.length || b.found - a.found);
  if (best?.missing.length === 0) return best;
  const missing = best?.missing ?? lacking(required, []);
  throw new InputError(`${file.name} has no column headed ${missing.join(', ')}. Add it to the header row.`);
}

/** Reads CSV as spreadsheets save it: any common delimiter, and titles or blank rows around the header. */
export function readSheet<Field extends string>(
  file: TextFile,
  columns: HeadingAliases<Field>,
  required: Needed<NoInfer<Field>>,
): Sheet<Field> {
  if (file.text.trim() === '') throw new InputError(`${file.name} is empty.`);
  const text = file.text.replace(/\r\n?/g, '\n');
  const fieldOf = fieldsBy(columns);
  const { delimiter, index } = findHeader({ ...file, text }, fieldOf, required);
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: '\n' });
  let next = 1;
  const records = data.map((cells) => {
    const line = next;
    next += cells.join('').split('\n').length;

    return { line, cells: cells.map((cell) => unescapeCell(cell.trim())) };
  });
  const [fault] = errors;
  if (fault)
    throw new InputError(`${file.name}, line ${records[fault.row ?? 0]?.line}: a quoted cell is not closed properly.`);

  const headings = records[index]?.cells ?? [];
  const fields = headings.map(fieldOf);
  const twice = fields.find((field, at) => field && fields.indexOf(field) < at);
  if (twice) throw new InputError(`${file.name} has two columns for ${twice}. Remove or rename one.`);
  const width = headings.findLastIndex(Boolean) + 1;

  // Two sheets in one file: the rows of the other would be dropped as titles, or read under the wrong headings.
  function isOtherHeader(cells: string[], above: boolean): boolean {
    const words = cells.flatMap((cell) => splitList(cell.replaceAll('\t', ','))).filter((word) => !word.endsWith(':'));
    const known = words.filter((word) => fieldOf(word) || headings.includes(word));
    return (above || known.length >= Math.min(words.length, 3)) && lacking(required, known.map(fieldOf)).length === 0;
  }

  const rows = records.flatMap(({ line, cells }, at): SheetRow<Field>[] => {
    const isHeader = cells.every((cell, column) => plain(cell) === plain(headings[column] ?? ''));
    if (!cells.some(Boolean) || (isHeader && at >= index)) return [];
    if (isOtherHeader(cells, at < index)) {
      const lines = [line, records[index]?.line ?? 0].sort((a, b) => a - b).join(' and ');
      throw new InputError(`${file.name} has two different headers, on lines ${lines}. Put all rows under one.`);
    }
    if (at < index) return [];
    const row: SheetRow<Field> = { line, cells: {} };
    for (const [column, field] of fields.entries()) if (field && cells[column]) row.cells[field] = cells[column];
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
