import stringWidth from 'fast-string-width';
import type { Severity } from '../checks/finding.ts';
import { formatCount } from '../rbac/describe.ts';
import type { Column, ColumnLayout } from '../tables/columns.ts';

export type Tone = Severity | 'good' | 'muted';

/** Each is dark enough for text on white. Colour only ever repeats what a word says. */
export const COLOURS = {
  critical: '#a4161a',
  high: '#b8500a',
  medium: '#7d6608',
  low: '#4a6580',
  good: '#1e6b3c',
  muted: '#59636e',
  ink: '#1b232c',
  rule: '#d5dae0',
  wash: '#f2f4f7',
};

/** Fills differ in lightness too, so that a chart survives a grey printer. */
export const FILLS: Record<Tone, string> = {
  critical: '#8f1418',
  high: '#dd7022',
  medium: '#eec65a',
  low: '#c5d3e0',
  good: '#5b9a74',
  muted: '#c9ced4',
};

/** `note` is a quieter second line. */
export interface RichCell {
  text: string;
  note?: string;
  tone?: Tone;
  bold?: boolean;
}

export type TableCell = string | number | RichCell;

export type TableColumn<Row> = Column<Row, TableCell>;

export interface Table {
  kind: 'table';
  columns: { heading: string; share: number; numeric: boolean }[];
  rows: RichCell[][];
}

export interface Tiles {
  kind: 'tiles';
  tiles: { label: string; value: string; note: string; tone: Tone }[];
}

export interface Chart {
  kind: 'chart';
  series: { label: string; tone: Tone }[];
  /** A value for each series, stacked. */
  bars: { label: string; values: number[] }[];
}

/** What a page or a mail is made of. All text is plain, and whoever draws it escapes it. */
export type Block =
  | { kind: 'section' | 'heading' | 'code'; text: string }
  | { kind: 'text' | 'verdict'; text: string; tone?: Tone }
  | { kind: 'list'; items: string[] }
  | Table
  | Tiles
  | Chart;

/** Blocks as a section or a mail lists them: lists are flattened, a string is a paragraph, and what is absent is skipped. */
export type Blocks = Block | string | false | null | undefined | Blocks[];

export const NOT_MEASURED = '–';

export function flatten(blocks: Blocks): Block[] {
  if (Array.isArray(blocks)) return blocks.flatMap(flatten);
  if (!blocks) return [];
  return [typeof blocks === 'string' ? paragraph(blocks) : blocks];
}

export function section(text: string, ...content: Blocks[]): Blocks {
  return [{ kind: 'section', text }, content];
}

export function paragraph(text: string, tone?: Tone): Block {
  return { kind: 'text', text, tone };
}

export function list(items: string[]): Blocks {
  return items.length > 0 && { kind: 'list', items };
}

export function figure(count: number): string {
  return formatCount(count, '').replace(/ s?$/, '');
}

function richCell(cell: TableCell): RichCell {
  return typeof cell === 'object' ? cell : { text: typeof cell === 'number' ? figure(cell) : cell };
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function severityCell(severity: Severity): RichCell {
  return { text: capitalised(severity), tone: severity, bold: true };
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

export function numeric(share: number): ColumnLayout {
  return { share, numeric: true };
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

/** Blocks under a heading, or nothing if there are none. */
export function under(text: string, ...content: Blocks[]): Blocks {
  return flatten(content).length > 0 && [{ kind: 'heading', text }, content];
}

/** Joins the parts that apply. */
export function joinPresent(parts: (string | false | null | undefined)[], separator = ' '): string {
  return parts.filter(Boolean).join(separator);
}

/** "a, b and c", of the parts that apply. */
export function joinWithAnd(parts: (string | false)[]): string {
  const present = parts.filter(Boolean);
  return joinPresent([present.slice(0, -1).join(', '), present.at(-1)], ' and ');
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
