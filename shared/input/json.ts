import { errorMessage, InputError } from './errors.ts';
import type { TextFile } from './text.ts';

export const MAX_DEPTH = 100;

/** JSON.parse takes any depth, but whatever walks its result would run out of stack. */
export function nestsTooDeep(value: unknown, room = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  for (const each of Array.isArray(value) ? value : Object.values(value)) if (nestsTooDeep(each, room - 1)) return true;
  return false;
}

/** No string holds a line break and no document holds this, so it is where one object ends and the next begins. */
const BETWEEN_OBJECTS = /\n(?=\{)(?<=\}\s*)/;

/** The documents of a file. It has several when the output of kubectl or jq was appended to it. */
export function parseJson({ name, text }: TextFile): unknown[] {
  let start = 0;
  return text.split(BETWEEN_OBJECTS).map((piece) => {
    let document: unknown;
    try {
      document = JSON.parse(piece);
    } catch (cause) {
      // The parser's own message quotes the text, which may hold a credential.
      const position = /position (\d+)/.exec(errorMessage(cause))?.[1];
      const line = position ? `, line ${text.slice(0, start + Number(position)).split('\n').length}` : '';
      throw new InputError(`${name}${line} is not valid JSON. If it was cut short, take it again.`, { cause });
    }
    if (nestsTooDeep(document)) throw new InputError(`${name} nests more than ${MAX_DEPTH} deep.`);
    start += piece.length + 1;
    return document;
  });
}
