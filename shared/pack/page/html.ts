import { hash } from 'node:crypto';
import type { Assets } from './assets.ts';
import type { PageData } from './data.ts';

const AT_ONCE = 20_000;

/** JSON in pieces, so that no string holds a whole fleet. With no `<` in it, no name can close the element. */
function* jsonPieces(value: unknown): Generator<string> {
  const text = (part: unknown): string => JSON.stringify(part).replaceAll('<', '\\u003c');
  if (Array.isArray(value)) {
    yield '[';
    for (let at = 0; at < value.length; at += AT_ONCE) {
      yield (at > 0 ? ',' : '') + text(value.slice(at, at + AT_ONCE)).slice(1, -1);
    }
    yield ']';
  } else if (typeof value === 'object' && value !== null) {
    yield '{';
    for (const [index, [key, each]] of Object.entries(value).entries()) {
      yield `${index > 0 ? ',' : ''}${text(key)}:`;
      yield* jsonPieces(each);
    }
    yield '}';
  } else yield text(value);
}

/** The policy lets this one script and style run, and nothing be fetched. No text of a user's is in the markup. */
export function* pageHtml(data: PageData, { script, style }: Assets): Generator<string> {
  const allowed = (source: string): string => `'sha256-${hash('sha256', source, 'base64')}'`;
  const policy = `default-src 'none'; script-src ${allowed(script)}; style-src ${allowed(style)}; base-uri 'none'; form-action 'none'`;
  yield `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Evidence pack</title>
<style>${style}</style>
</head>
<body>
<div id="page"><p>If this text stays, scripts are off or the file was changed. The CSV files beside it hold the same facts.</p></div>
<script type="application/json" id="data">`;
  yield* jsonPieces(data);
  yield `</script>\n<script>${script}</script>\n</body>\n</html>\n`;
}
