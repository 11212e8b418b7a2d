interface Pieces {
  first: string;
  middle: string[];
  last: string | undefined;
}

const split = new Map<string, Pieces>();

function piecesOf(pattern: string): Pieces {
  let pieces = split.get(pattern);
  if (!pieces) {
    const [first = '', ...middle] = pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll('\\*', '*'));
    pieces = { first, last: middle.pop(), middle };
    split.set(pattern, pieces);
  }
  return pieces;
}

/** Whether the text fits a pattern in which `*` is any run of characters and `\*` a star. It never backtracks. */
export function fits(pattern: string, text: string): boolean {
  if (!pattern.includes('*')) return pattern === text;
  const { first, middle, last } = piecesOf(pattern);
  if (last === undefined) return first === text;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

export function fitsAny(patterns: readonly string[], text: string): boolean {
  return patterns.some((pattern) => fits(pattern, text));
}

/** The pattern that fits this text alone. */
export function literally(text: string): string {
  return text.replaceAll('*', '\\*');
}
