import { InputError } from './errors.ts';

/** A file that a user brought. The name is for messages. */
export interface TextFile {
  name: string;
  text: string;
}

export const MAX_FILE_BYTES = 500 * 2 ** 20;

export function checkSize(name: string, bytes: number): void {
  if (bytes > MAX_FILE_BYTES) throw new InputError(`${name} is larger than 500 MiB. Split it into several files.`);
}

export function decode(name: string, bytes: Uint8Array): TextFile {
  try {
    return { name, text: new TextDecoder('utf-8', { fatal: true }).decode(bytes) };
  } catch (cause) {
    throw new InputError(
      `${name} is not UTF-8 text. Save it as UTF-8 (Excel: "CSV UTF-8"; PowerShell: Out-File -Encoding utf8).`,
      { cause },
    );
  }
}
