import { errorMessage, InputError } from './errors.ts';
import type { TextFile } from './text.ts';

export const MAX_DEPTH = 100;

/** JSON.parse takes any depth, but whatever walks its result would run out of stack. */
export function nestsTooDeep(value: unknown, room = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return room === 0 || Object.values(value).some((each) => nestsTooDeep(each, room - 1));
}

/** Matches between concatenated objects. Valid JSON never has "}", a line break and "{" with no comma between. */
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
