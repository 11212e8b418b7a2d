import stringWidth from 'fast-string-width';
import { printable } from '../shared/input/printable.ts';
import type { Column } from '../shared/tables/columns.ts';
import type { Lines } from './terminal.ts';

const GAP = '  ';
const NARROWEST = 14;
/** In a pipe nothing wraps, and a rare long value does not push its whole column out. */
const WIDEST_IN_A_PIPE = 72;

function displayWidth(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

/** Breaks after spaces and slashes where it can, and anywhere where it must. */
function wrap(text: string, width = Number.POSITIVE_INFINITY): string[] {
  if (displayWidth(text) <= width) return [text];
  const lines = [''];
  for (const piece of text
    .split(/(?<=[ /])/)
    .flatMap((word) => (displayWidth(word.trimEnd()) > width ? [...word] : word))) {
    const last = lines.at(-1) ?? '';
    if (last && displayWidth(last + piece.trimEnd()) > width) lines.push(piece);
    else lines[lines.length - 1] = last + piece;
  }
  return lines.map((line) => line.trimEnd());
}

/** Text that wraps at the terminal's width. */
export function wrapText(text: string, indent = 0): Lines {
  return (width) =>
    wrap(printable(text), width && Math.max(width - indent, NARROWEST)).map((line) => ' '.repeat(indent) + line);
}

/** Pads cells into columns. The widest columns wrap until the table fits. */
function align(cells: string[][], indent: number, width?: number): string[] {
  const [headings = []] = cells;
  const widths = headings.map((_, at) => cells.reduce((most, row) => Math.max(most, displayWidth(row[at] ?? '')), 0));
  const room = (width ?? Number.POSITIVE_INFINITY) - indent - GAP.length * (widths.length - 1);
  let cap = width ?? WIDEST_IN_A_PIPE;
  while (cap > NARROWEST && widths.reduce((sum, each) => sum + Math.min(each, cap), 0) > room) cap--;
  return cells.flatMap((row) => {
    const wrapped = row.map((cell) => wrap(cell, width && cap));
    return Array.from({ length: Math.max(...wrapped.map((lines) => lines.length)) }, (_, line) => {
      const padded = wrapped.map((lines, at) => {
        const text = lines[line] ?? '';
        return text + ' '.repeat(Math.max(0, Math.min(widths[at] ?? 0, cap) - displayWidth(text)));
      });
      return (' '.repeat(indent) + padded.join(GAP)).trimEnd();
    });
  });
}

/** Headings are put in capitals. A column that is empty in every row is left out, so no rows print nothing. */
export function table<Row>(columns: Column<Row>[], rows: Row[], indent = 0): Lines {
  return (width) => {
    const used = columns.filter(([, cell]) => rows.some((row) => (cell(row) ?? '') !== ''));
    const cells = rows.map((row) => used.map(([, cell]) => printable(String(cell(row) ?? ''))));
    return align([used.map(([heading]) => heading.toUpperCase()), ...cells], indent, width);
  };
}
