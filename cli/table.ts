import stringWidth from 'fast-string-width';
import { printable } from '../shared/input/printable.ts';

const GAP = '  ';
const NARROWEST = 14;
/** In a pipe nothing wraps, and a rare long value does not push its whole column out. */
const WIDEST_IN_A_PIPE = 72;

function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

/** Breaks after spaces and slashes where it can, and anywhere where it must. */
export function wrap(text: string, width = Number.POSITIVE_INFINITY): string[] {
  if (widthOf(text) <= width) return [text];
  const lines = [''];
  for (const piece of text.split(/(?<=[ /])/).flatMap((word) => (widthOf(word.trimEnd()) > width ? [...word] : word))) {
    const last = lines.at(-1) ?? '';
    if (last && widthOf(last + piece.trimEnd()) > width) lines.push(piece);
    else lines[lines.length - 1] = last + piece;
  }
  return lines.map((line) => line.trimEnd());
}

export function indented(text: string, indent: number, columns?: number): string[] {
  return wrap(printable(text), columns && Math.max(columns - indent, NARROWEST)).map(
    (line) => ' '.repeat(indent) + line,
  );
}

/** Aligned columns, wrapped to the terminal's width. Columns that are empty in every row are left out. */
export function table(header: string[], rows: (string | number)[][], columns?: number, indent = 0): string[] {
  const used = header.flatMap((_, at) => (rows.some((row) => (row[at] ?? '') !== '') ? at : []));
  const cells = [header, ...rows].map((row) => used.map((at) => printable(String(row[at] ?? ''))));
  const widths = used.map((_, at) => cells.reduce((most, row) => Math.max(most, widthOf(row[at] ?? '')), 0));
  const room = (columns ?? Number.POSITIVE_INFINITY) - indent - GAP.length * (used.length - 1);
  let cap = columns ?? WIDEST_IN_A_PIPE;
  while (cap > NARROWEST && widths.reduce((sum, width) => sum + Math.min(width, cap), 0) > room) cap--;
  return cells.flatMap((row) => {
    const wrapped = row.map((cell) => wrap(cell, columns && cap));
    return Array.from({ length: Math.max(...wrapped.map((lines) => lines.length)) }, (_, line) => {
      const padded = wrapped.map((lines, at) => {
        const text = lines[line] ?? '';
        return text + ' '.repeat(Math.max(0, Math.min(widths[at] ?? 0, cap) - widthOf(text)));
      });
      return (' '.repeat(indent) + padded.join(GAP)).trimEnd();
    });
  });
}
