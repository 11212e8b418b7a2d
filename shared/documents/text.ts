import stringWidth from 'fast-string-width';
import { formatCount } from '../rbac/describe.ts';

/** A number with thousands separators. */
export function figure(count: number): string {
  return formatCount(count, '').replace(/ s?$/, '');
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

/** Joins the parts that apply. */
export function joinPresent(parts: (string | false | null | undefined)[], separator = ' '): string {
  return parts.filter(Boolean).join(separator);
}

/** "a, b and c", of the parts that apply. */
export function joinWithAnd(parts: (string | false)[]): string {
  const present = parts.filter(Boolean);
  return joinPresent([present.slice(0, -1).join(', '), present.at(-1)], ' and ');
}
