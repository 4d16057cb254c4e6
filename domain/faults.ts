/** A fault that trying again cannot mend. Its message names the cause and the fix. */
export class PermanentError extends Error {
  override name = 'PermanentError';
}

/** A wrong configuration or command line. */
export class UsageError extends PermanentError {
  override name = 'UsageError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** There is no such card, project, host or log. */
export class NotFoundError extends PermanentError {
  override name = 'NotFoundError';
}
