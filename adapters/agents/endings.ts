// The ways in which every agent's turn can end without an output.

import { existsSync } from 'node:fs';
import { NO_USAGE } from '../../domain/budget/usage.ts';
import { clip } from '../../domain/limits.ts';
import type { TurnEnding, TurnRequest, TurnResponse } from '../../domain/ports/agent.ts';

export const STOPPED: TurnEnding = { kind: 'failed', message: 'The turn was stopped.' };

export const NO_OUTPUT = 'The model ended its turn without giving an output.';

/** `detail` is what the model or the program said. */
export function failed(cause: string, detail = ''): TurnEnding {
  return { kind: 'failed', message: `${cause}\n${clip(detail.trim(), 2000)}`.trim() };
}

/** A turn that ends before it has spent anything. */
export const unpaid = (ending: TurnEnding): TurnResponse => ({ ...ending, usage: NO_USAGE });

/** Why a program should not be started for this turn. Node would report a missing worktree as a missing program. */
export function obstacleTo({ signal, cwd, capUsd }: TurnRequest): TurnEnding | null {
  if (signal.aborted) return STOPPED;
  if (capUsd !== undefined && capUsd <= 0) return { kind: 'capped' };
  return existsSync(cwd) ? null : failed(`The worktree ${cwd} does not exist.`);
}

/** When a `retry-after` header says to come back, in milliseconds since the epoch. */
export const resetTime = (seconds: unknown) => (Number(seconds) > 0 ? Date.now() + Number(seconds) * 1000 : undefined);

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
