import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { create, type Font } from 'fontkit';
import type { ContentText, TFontDictionary } from 'pdfmake/interfaces';
import { escapeCharacter, printable } from '../../input/printable.ts';
import { memo } from '../../rbac/collections.ts';
import { clipped } from '../blocks.ts';
import { type Family, FONT_FILES } from './font-files.ts';

/** Defined by scripts/bundle.ts. */
declare const BUNDLED: true | undefined;

function readFont(path: string): Buffer {
  if (typeof BUNDLED === 'undefined') return readFileSync(createRequire(import.meta.url).resolve(path));
  return readFileSync(join(import.meta.dirname, 'fonts', basename(path)));
}

/**
 * Hides the tables of ligatures and kerning by renaming them in the font's directory, which comes first in the file.
 * Applying them is a third of a PDF's cost, and pdfkit's own switch for them also turns off its cache of words.
 */
function unshaped(font: Buffer): Buffer {
  for (const table of ['GPOS', 'GSUB']) font.write(table.toLowerCase(), font.indexOf(table));
  return font;
}

const loaded = new Map<Family, { normal: Buffer; bold: Buffer; font: Font }>();

/** Noto is 21 MB, so it is read only once a report has a character that Roboto lacks. */
function fontOf(family: Family): Font {
  return memo(loaded, family, () => {
    const [normal, bold] = [unshaped(readFont(FONT_FILES[family].normal)), unshaped(readFont(FONT_FILES[family].bold))];
    return { normal, bold, font: create(normal) as Font };
  }).font;
}

/** The fonts that the text set so far needs. */
export function fontsInUse(): TFontDictionary {
  fontOf('Roboto');
  return Object.fromEntries([...loaded].map(([family, { normal, bold }]) => [family, { normal, bold }]));
}

function familyOf(character: string): Family | undefined {
  return (['Roboto', 'Noto'] as const).find((family) =>
    fontOf(family).hasGlyphForCodePoint(character.codePointAt(0) ?? 0),
  );
}

/** pdfmake drops a missing glyph without a word, so a character that no font has becomes an escape. */
function showable(text: string): string {
  return printable(text).replace(/[^ -~]/gu, (character) =>
    familyOf(character) ? character : escapeCharacter(character),
  );
}

/** Text in the fonts that can show it, cut to at most so many characters. */
export function typeset(given: string, most = Number.POSITIVE_INFINITY): ContentText['text'] {
  const text = clipped(showable(given), most);
  if (/^[ -~]*$/.test(text)) return text;
  const runs: { text: string; font?: Family; lineHeight?: number }[] = [];
  for (const character of text) {
    const font = familyOf(character);
    const last = runs.at(-1);
    if (last && last.font === font) last.text += character;
    else runs.push({ text: character, font, ...(font === 'Noto' && { lineHeight: 0.9 }) });
  }
  return runs;
}
