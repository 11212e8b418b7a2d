import { type DumpOptions, dump } from 'js-yaml';

/** YAML in which every character can be seen. Only a quoted string can hold an escape, so then all are quoted. */
export function toYaml(value: unknown, options: DumpOptions = {}): string {
  const plain = dump(value, { noRefs: true, ...options });
  const hidden = /[\p{Cf}\p{Zl}\p{Zp}]/gu;
  if (!plain.match(hidden)) return plain;
  return dump(value, { noRefs: true, ...options, forceQuotes: true, quotingType: '"' }).replace(
    hidden,
    (character) => `\\U${character.codePointAt(0)?.toString(16).padStart(8, '0')}`,
  );
}
