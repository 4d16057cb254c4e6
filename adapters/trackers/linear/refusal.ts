import { LinearError } from '@linear/sdk';
import * as z from 'zod';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import { clip } from '../../../domain/limits.ts';
import { retryAfter } from '../../http/back-off.ts';
import type { Credential } from './credential.ts';

export class NotFound extends PermanentError {}
export class AlreadyExists extends PermanentError {}
export class Unauthenticated extends PermanentError {}

const Errors = z
  .array(
    z.object({
      message: z.string().default(''),
      extensions: z
        .object({ code: z.string(), type: z.string(), userPresentableMessage: z.string() })
        .partial()
        .default({}),
    }),
  )
  .catch([]);

/** Our error for a failed request. Linear puts most faults in the body, under HTTP 200 and 400 alike. */
export function faultOf(error: unknown, { backOff, fix }: Credential): Error {
  const response = error instanceof LinearError ? error.raw?.response : undefined;
  if (!response) {
    const cause = error instanceof Error && error.cause ? error.cause : error;
    return new Error(`Linear cannot be reached: ${messageOf(cause)}. Check the network and tracker.apiUrl.`);
  }
  const { status = 0 } = response;
  const errors = Errors.parse(response.errors);
  const kinds = errors.map(({ extensions }) => `${extensions.code} ${extensions.type}`).join(' ');
  const words = errors.flatMap(({ message, extensions }) => [message, extensions.userPresentableMessage]);
  const said = clip(words.filter(Boolean).join(': '), 500) || `HTTP ${status}`;

  if (status === 429 || /ratelimited/i.test(kinds)) return backOff.hold(waitIn(new Headers(response.headers)));
  if (status === 401 || /authentication/i.test(kinds)) {
    return new Unauthenticated(`Linear does not accept the credential. ${fix}`);
  }
  if (/forbidden/i.test(kinds)) return new PermanentError(`Linear forbids this request (${said}). ${fix}`);
  if (/^entity not found/i.test(said)) return new NotFound(`Linear answered: ${said}`);
  if (/^conflict on insert/i.test(said)) return new AlreadyExists(`Linear answered: ${said}`);
  if (/usage.limit|feature.not.accessible/i.test(kinds)) {
    return new PermanentError(`The workspace's Linear plan does not allow this (${said}).`);
  }
  if (/input|validation/i.test(kinds)) return new PermanentError(`Linear refused a request: ${said}`);
  return new Error(`Linear failed to answer: ${said}`);
}

/** The time until every quota that is used up has been reset, where Linear names it. */
function waitIn(headers: Headers): number | null {
  const resets = ['requests', 'complexity', 'endpoint-requests']
    .filter((quota) => headers.get(`x-ratelimit-${quota}-remaining`) === '0')
    .map((quota) => Number(headers.get(`x-ratelimit-${quota}-reset`)) - Date.now())
    .filter((wait) => wait > 0);
  return resets.length > 0 ? Math.max(...resets) : retryAfter(headers.get('retry-after'));
}

/** For `catch`: turns the given faults into null. */
export function nullOn(...expected: (typeof PermanentError)[]) {
  return (error: unknown): null => {
    if (expected.some((kind) => error instanceof kind)) return null;
    throw error;
  };
}
