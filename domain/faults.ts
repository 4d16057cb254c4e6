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

/** The access rules do not let this person do that. */
export class ForbiddenError extends PermanentError {
  override name = 'ForbiddenError';
}

/** There is no such card, project, host or log. */
export class NotFoundError extends PermanentError {
  override name = 'NotFoundError';
}
