import stringWidth from 'fast-string-width';
import { SEVERITIES, type Severity } from '../checks/finding.ts';
import { formatCount } from '../rbac/describe.ts';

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

/** A heading, its share of the width, and whether it holds numbers. */
export type BlockColumn = [title: string, share: number, numeric?: 'numeric'];

export interface Table {
  kind: 'table';
  columns: BlockColumn[];
  rows: TableCell[][];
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

export const NOT_MEASURED = '–';

export function section(text: string): Block {
  return { kind: 'section', text };
}

export function heading(text: string): Block {
  return { kind: 'heading', text };
}

export function paragraph(text: string, tone?: Tone): Block {
  return { kind: 'text', text, tone };
}

export function list(items: string[]): Block[] {
  return items.length > 0 ? [{ kind: 'list', items }] : [];
}

export function figure(count: number): string {
  return formatCount(count, '').replace(/ s?$/, '');
}

export function richCell(cell: TableCell): RichCell {
  return typeof cell === 'object' ? cell : { text: typeof cell === 'number' ? figure(cell) : cell };
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function severityCell(severity: Severity): RichCell {
  return { text: capitalised(severity), tone: severity, bold: true };
}

export const SEVERITY_SERIES = SEVERITIES.map((tone) => ({ label: capitalised(tone), tone }));

/** Cuts out the middle, since long names mostly differ at their ends. */
export function clipped(text: string, most: number): string {
  if (text.length * 2 <= most) return text;
  const characters = [...text];
  const room = Math.floor((most * characters.length) / Math.max(stringWidth(text), characters.length));
  if (characters.length <= room) return text;
  const tail = Math.floor(room / 3);
  return `${characters.slice(0, room - tail - 1).join('')}…${characters.slice(-tail).join('')}`;
}

export interface TableLayout<T> {
  columns: BlockColumn[];
  row(item: T): TableCell[];
  /** Said in place of an empty table. */
  none?: string;
  /** The most rows shown, and where the rest are. */
  cap?: [most: number, rest: string];
}

/** A table of ranked items. A cap is always announced. */
export function tableBlocks<T>(items: T[], { columns, row, none, cap }: TableLayout<T>): Block[] {
  if (items.length === 0) return none ? [paragraph(none, 'muted')] : [];
  const [most, rest] = cap ?? [items.length];
  const table: Block = { kind: 'table', columns, rows: items.slice(0, most).map(row) };
  if (items.length <= most) return [table];
  const leftOut = `${figure(items.length - most)} of these ${figure(items.length)} rows are left out. The whole list is in ${rest}.`;
  return [table, paragraph(leftOut, 'muted')];
}

/** Blocks under a heading, or nothing if there are none. */
export function under(title: string, blocks: Block[]): Block[] {
  return blocks.length > 0 ? [heading(title), ...blocks] : [];
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
