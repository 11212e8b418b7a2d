import { errorMessage } from '../../input/errors.ts';
import type { Deadline } from '../deadline.ts';
import { UnreadableError } from '../source.ts';

/** Runs calls to AWS within the time limit. `what` completes "Could not …". */
export function callAws<T>(
  deadline: Deadline,
  what: string,
  call: (options: { abortSignal: AbortSignal }) => Promise<T>,
): Promise<T> {
  const calling = call({ abortSignal: deadline.signal }).catch((cause: unknown) => {
    // The further lines of a signature error quote the request, with its session token.
    const [reason = ''] = errorMessage(cause).split('\n');
    const name = cause instanceof Error && cause.name !== 'Error' ? `${cause.name}: ` : '';
    throw new UnreadableError(`Could not ${what}: ${name}${reason.replace(/\.$/, '')}.`, { cause });
  });
  return deadline.within(what, calling);
}
