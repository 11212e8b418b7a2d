import { hostname } from 'node:os';

/** Who is at the keyboard, as far as the machine says. Nothing vouches for it. */
export function operator(): string {
  return `${process.env.USER ?? process.env.USERNAME ?? 'unknown'}@${hostname()}`;
}
