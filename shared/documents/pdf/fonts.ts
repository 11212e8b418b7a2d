import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { create, type Font } from 'fontkit';
import type { ContentText, TFontDictionary } from 'pdfmake/interfaces';
import { escapeCharacter, printable } from '../../input/printable.ts';
import { remembered } from '../../rbac/collections.ts';
import { clipped } from '../table.ts';

/** Roboto has the European alphabets, and Noto has Chinese. Each is a path in a package; a bundle has them under fonts/. */
export const FONT_FILES = {
  Roboto: {
    normal: 'pdfmake/fonts/Roboto/Roboto-Regular.ttf',
    bold: 'pdfmake/fonts/Roboto/Roboto-Medium.ttf',
  },
  Noto: {
    normal: '@expo-google-fonts/noto-sans-sc/400Regular/NotoSansSC_400Regular.ttf',
    bold: '@expo-google-fonts/noto-sans-sc/700Bold/NotoSansSC_700Bold.ttf',
  },
};

type Family = keyof typeof FONT_FILES;

/** Defined by scripts/bundle.ts. */
declare const BUNDLED: true | undefined;

function readFont(path: string): Buffer {
  if (typeof BUNDLED === 'undefined') return readFileSync(createRequire(import.meta.url).resolve(path));
  return readFileSync(join(import.meta.dirname, 'fonts', basename(path)));
}

/** Splits text into runs, each in a font that can show it, and cuts it to at most `limit` characters. */
export type Typeset = (text: string, limit?: number) => ContentText['text'];

interface Fonts {
  typeset: Typeset;
  /** The fonts that `typeset` has needed so far. */
  files: TFontDictionary;
}

/** The fonts of one document. Noto is 21 MB, so it is read only for a character that Roboto lacks. */
export function openFonts(): Fonts {
  const files: TFontDictionary = {};
  const load = remembered((family: Family) => {
    const normal = readFont(FONT_FILES[family].normal);
    files[family] = { normal, bold: readFont(FONT_FILES[family].bold) };
    return create(normal) as Font;
  });
  load('Roboto');
  const findFamily = (character: string): Family | undefined =>
    (['Roboto', 'Noto'] as const).find((family) => load(family).hasGlyphForCodePoint(character.codePointAt(0) ?? 0));

  // pdfmake silently drops a character that the font lacks. A ligature character shares its glyph with the letters
  // that it stands for, so a name with one would look, and be extracted, the same as a name with the other.
  const canShow = (character: string): boolean => !/[\ufb00-\ufb06]/.test(character) && !!findFamily(character);

  const typeset: Typeset = (given, limit = Number.POSITIVE_INFINITY) => {
    const escaped = printable(given).replace(/[^ -~]/gu, (each) => (canShow(each) ? each : escapeCharacter(each)));
    const text = clipped(escaped, limit);
    if (/^[ -~]*$/.test(text)) return text;
    const runs: { text: string; font?: Family; lineHeight?: number }[] = [];
    for (const character of text) {
      const font = findFamily(character);
      const last = runs.at(-1);
      if (last && last.font === font) last.text += character;
      else runs.push({ text: character, font, ...(font === 'Noto' && { lineHeight: 0.9 }) });
    }
    return runs;
  };
  return { typeset, files };
}
