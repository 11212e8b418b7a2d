/** Whether the text fits a pattern in which `*` is any run of characters and `\*` a star. It never backtracks. */
export function fits(pattern: string, text: string): boolean {
  const star = pattern.indexOf('*');
  if (star < 0) return pattern === text;
  // Most texts already differ before the first star, or the backslash that may escape it.
  if (!text.startsWith(pattern.substring(0, star - 1))) return false;
  const [first = '', ...middle] = pattern.split(/(?<!\\)\*/).map((piece) => piece.replaceAll('\\*', '*'));
  const last = middle.pop();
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
