import type { Severity } from '../checks/finding.ts';

export type Tone = Severity | 'good' | 'muted';

/** Each is dark enough for text on white. Nothing is said by colour alone. */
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

/** Blocks under a heading, or nothing if there are none. */
export function under(text: string, ...content: Blocks[]): Blocks {
  return flatten(content).length > 0 && [{ kind: 'heading', text }, content];
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
