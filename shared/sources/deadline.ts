import { setMaxListeners } from 'node:events';
import { UnreadableError } from './source.ts';

/** The time limit on one cluster. Disposing of it, early or late, stops every request and program started for that cluster. */
export interface Deadline extends Disposable {
  limitMs: number;
  signal: AbortSignal;
  /** Settles as the work does, or fails at the limit. `what` completes "… while trying to". */
  within<T>(what: string, work: Promise<T>): Promise<T>;
}

export function startDeadline(limitMs: number): Deadline {
  const controller = new AbortController();
  const { signal } = controller;
  setMaxListeners(0, signal);
  const timer = setTimeout(() => controller.abort(), limitMs);

  const within = <T>(what: string, work: Promise<T>): Promise<T> =>
    new Promise((resolve, reject) => {
      const late = (): void =>
        reject(new UnreadableError(`The time limit of ${limitMs / 1000} s ran out while trying to ${what}.`));
      if (signal.aborted) late();
      signal.addEventListener('abort', late);
      work.then(resolve, reject).finally(() => signal.removeEventListener('abort', late));
    });

  function end(): void {
    clearTimeout(timer);
    controller.abort();
  }
  return { limitMs, signal, within, [Symbol.dispose]: end };
}
