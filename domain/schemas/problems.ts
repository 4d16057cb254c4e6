import type * as z from 'zod';

/** One line for each thing that a schema refused, starting with its key. */
export function schemaProblems(error: z.ZodError): string[] {
  return error.issues.flatMap((issue) => {
    const keyOf = (...more: string[]): string => [...issue.path.map(String), ...more].join('.');
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => `${keyOf(key)}: unknown key. Check its spelling, or remove it`);
    }
    const message = (issue.code === 'invalid_key' ? issue.issues[0]?.message : undefined) ?? issue.message;
    return [keyOf() ? `${keyOf()}: ${message}` : message];
  });
}
