/** The user can mend this: a wrong flag, path or file. The message names the cause, and is shown without a stack. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

export function errorMessage(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return errorMessage(error.errors[0]);
  return error instanceof Error ? error.message || error.name : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}
