import type { Usage } from '../budget/usage.ts';
import type { Role } from '../turn/roles.ts';
import type { Diagnosable, Diagnosis } from './adapter.ts';
import type { Sandbox } from './sandbox.ts';

export interface TurnRequest {
  role: Role;
  card: { key: string; title: string; body: string };
  prompt: string;
  /** The JSON Schema of the role's output. */
  schema: Record<string, unknown>;
  /** The worktree. */
  cwd: string;
  /** The whole environment for programs that the turn starts. It marks them, so that the host can end them. */
  env: Record<string, string>;
  /** Where the project has one. Every program that the turn starts belongs in it. */
  sandbox?: Sandbox;
  /** The most that the turn may spend, where it has a cap. */
  capUsd?: number;
  /** On abort, stop at once and return what was spent. */
  signal: AbortSignal;
  /** Adds a line to the turn's log, which people follow live. */
  log(line: string): void;
  /** Reports the turn's spend so far, so that it still counts if the host is killed. */
  spent(usage: Usage): void;
  /** Reports a process that the turn started. The host ends it and its descendants after the turn. */
  started(pid: number): void;
}

export type TurnEnding =
  /** The host checks the output against the role's schema. */
  | { kind: 'output'; output: unknown }
  /** `permanent`: another attempt would only fail the same way. */
  | { kind: 'failed'; message: string; permanent?: boolean }
  /** The credential is missing or was refused. */
  | { kind: 'unauthorized'; message: string }
  /** The account is at its limit. `resetsAt` is in milliseconds since the epoch. */
  | { kind: 'usage_limit'; message: string; resetsAt?: number }
  | { kind: 'capped' };

export type TurnResponse = TurnEnding & { usage: Usage };

/** A vendor's program, whose behaviour can change from one version to the next. */
export interface AgentProgram {
  /** With its version, such as "Claude Code 2.1.358". */
  name: string;
  /** Runs it against a scripted model and checks what we rely on. It spends nothing. */
  probe(sandbox?: Sandbox): Promise<Diagnosis[]>;
}

export interface Agent extends Diagnosable {
  program?: AgentProgram;
  /** Whose model it runs, such as `openai`. `independentReview` needs it. */
  vendor?: string;
  /** Runs one turn in a fresh context. Every ending is returned, so that a failed one keeps its cost. */
  run(request: TurnRequest): Promise<TurnResponse>;
}
