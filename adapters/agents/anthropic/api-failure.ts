import { clip } from '../../../domain/limits.ts';
import type { TurnEnding } from '../../../domain/ports/agent.ts';

export interface ApiFailure {
  /** Undefined when no answer came. */
  status?: number;
  text: string;
  /** When the API said to come back, in milliseconds since the epoch. */
  resetsAt?: number;
}

/** The longest `retry-after` that a turn sits out, in seconds. */
export const LONGEST_WAIT = 60;

const OUT_OF_ALLOWANCE = /usage limit|spend(ing)? limit|credit balance/i;
const PERMANENT_STATUSES = [400, 404, 413];

/** How a turn ends when the model's API fails it. `credentialFix` says how to mend a refused credential. */
export function apiFailureEnding({ status, text, resetsAt }: ApiFailure, credentialFix: string): TurnEnding {
  const said = clip(text.trim(), 2000);
  if (status === 401 || status === 403) {
    return { kind: 'unauthorized', message: `The model's API refused the credential. ${credentialFix}\n${said}` };
  }
  if (status === 402 || status === 429 || (status === 400 && OUT_OF_ALLOWANCE.test(text))) {
    return { kind: 'usage_limit', message: said, resetsAt: resetsAt ?? regainedAt(text) };
  }
  const fix = status === 404 ? " Check the agent's `model` and `baseUrl` in the configuration." : '';
  const permanent = PERMANENT_STATUSES.some((known) => known === status);
  return { kind: 'failed', message: `The model's API failed.${fix}\n${said}`, permanent };
}

function regainedAt(text: string): number | undefined {
  const [, day, time] = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(text) ?? [];
  return (day && Date.parse(`${day}T${time}Z`)) || undefined;
}
