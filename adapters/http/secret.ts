import { PermanentError } from '../../domain/faults.ts';
import type { Surroundings } from '../../domain/ports/surroundings.ts';

/** Null when the variable is unset or blank. */
export function optionalSecret({ env }: Surroundings, variable: string): string | null {
  return env[variable]?.trim() || null;
}

/** `what` completes "Set it to", such as "a Linear API key". */
export function readSecret(surroundings: Surroundings, variable: string, what: string): string {
  const secret = optionalSecret(surroundings, variable);
  if (secret) return secret;
  throw new PermanentError(
    `${variable} is not set. Set it to ${what}, in the environment or in .env, then run \`jidoka doctor\`.`,
  );
}

/** A secret that goes into a header. One that cannot is refused here, because fetch would quote it in its error. */
export function readToken(surroundings: Surroundings, variable: string, what: string): string {
  const token = readSecret(surroundings, variable, what);
  if (/^[!-~]+$/.test(token)) return token;
  throw new PermanentError(
    `${variable} holds a space, a line break or a character outside ASCII. Set it to ${what} and nothing else, ` +
      'then run `jidoka doctor`.',
  );
}
