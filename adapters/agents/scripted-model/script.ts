import type { Role } from '../../../domain/turn/roles.ts';

/** An agent needs some key, and the scripted model takes any. */
export const SCRIPTED_KEY = 'scripted-model-needs-no-key';

export interface ScriptedTurn {
  role: Role;
  prompt: string;
  /** 1 for the role's first turn, 2 for its second, counted over all cards. */
  nth: number;
}

/** Called once as a turn starts. When its steps run out, the model ends the turn with no output. */
export type Script = (turn: ScriptedTurn) => Step[] | Promise<Step[]>;

export interface HttpErrorDetails {
  message?: string;
  headers?: Record<string, string>;
  /** How many requests get the error before the script goes on. By default, all of them. */
  times?: number;
  /** An overload that is reported in a stream whose status is 200. */
  inStream?: boolean;
}

export type Step =
  | { kind: 'say'; text: string }
  | { kind: 'tool'; name: string; input: Record<string, unknown> }
  | { kind: 'output'; output: unknown }
  | { kind: 'stop'; reason: 'refusal' | 'max_tokens' | 'end_turn' }
  | ({ kind: 'error'; status: number } & HttpErrorDetails)
  | { kind: 'hang' };

const tool = (name: string, input: Record<string, unknown>): Step => ({ kind: 'tool', name, input });

/** What a scripted model can do. Each step is one reply, except that text joins the reply that follows it. */
export const step = {
  say: (text: string): Step => ({ kind: 'say', text }),
  tool,
  read: (file: string): Step => tool('Read', { file_path: file }),
  write: (file: string, content: string): Step => tool('Write', { file_path: file, content }),
  edit: (file: string, from: string, to: string): Step =>
    tool('Edit', { file_path: file, old_string: from, new_string: to }),
  bash: (command: string): Step => tool('Bash', { command }),
  /** Ends the turn with the role's output, in the form that the agent asked for. */
  output: (output: unknown): Step => ({ kind: 'output', output }),
  stop: (reason: 'refusal' | 'max_tokens' | 'end_turn'): Step => ({ kind: 'stop', reason }),
  httpError: (status: number, details: HttpErrorDetails = {}): Step => ({ kind: 'error', status, ...details }),
  /** Never answers. */
  hang: (): Step => ({ kind: 'hang' }),
};
