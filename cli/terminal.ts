import { printable } from '../shared/input/printable.ts';

export const EXIT = { done: 0, no: 1, usage: 2, incomplete: 3, bug: 70 } as const;

/** The process, as far as commands can see it. */
export interface Io {
  stdout(text: string): void;
  stderr(text: string): void;
  stdin(): Promise<Uint8Array>;
  /** The width of standard output, if it is a terminal. */
  columns?: number;
  /** Standard error is a terminal. */
  interactive: boolean;
  now(): Date;
}

export interface Terminal extends Io {
  exitCode: number;
  /** Lines of the result. Whatever is in them is shown as text. */
  print(...lines: (string | string[])[]): void;
  /** A line on standard error. */
  note(text: string): void;
  /** Replaces the last progress line. It shows on a terminal only. */
  progress(text: string): void;
  json(value: unknown): void;
}

/** JSON leaves these as they are, and a terminal may obey them. */
export function jsonText(value: unknown, indent?: number): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value, null, indent).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escaped);
}

export function openTerminal(io: Io): Terminal {
  let showing = false;
  const progress = (text: string): void => {
    if (io.interactive && (showing || text)) io.stderr(`\r\u001b[2K${printable(text).slice(0, 78)}`);
    showing = text !== '';
  };
  return {
    ...io,
    exitCode: EXIT.done,
    progress,
    print(...lines) {
      progress('');
      io.stdout(
        lines
          .flat()
          .map((line) => `${printable(line)}\n`)
          .join(''),
      );
    },
    note(text) {
      progress('');
      io.stderr(`${printable(text)}\n`);
    },
    json(value) {
      progress('');
      io.stdout(`${jsonText(value, io.columns ? 2 : undefined)}\n`);
    },
  };
}
