import type { Confinement, Image } from './sandbox.ts';

/** What one turn or command may use. Where a size in bytes is missing, it follows the host's. */
export interface Limits {
  memory?: number;
  cpus?: number;
  processes: number;
  disk?: number;
}

export interface Watch {
  /** Aborts when a limit is passed. Its reason is a sentence that names the limit and what was used. */
  signal: AbortSignal;
  /** The most bytes of memory that were held at once, and the work done so far. */
  used(): { memory: number; cpuSeconds: number };
  /** Also measures a process that an engine has started, with all that descends from it. */
  include(pid: number): void;
  /** It looks a last time, so the signal may abort now. */
  stop(): void;
}

/** Every process that one job started, however far down. It is remembered across a restart of the host. */
export interface ProcessGroup {
  /** Variables that mark a process as a member. Whatever inherits them is one too. */
  marker: Record<string, string>;
  /** Adds a process, and all that descends from it. */
  started(pid: number): void;
  /**
   * Adds a container's first process, which descends from the engine and stays in the container's cgroup. Call the result
   * just before that process exits, since the cgroup goes with it.
   */
  adopt(pid: number): () => void;
  /** Whether a process that was added still runs, also one from before a crash. What it has started does not count. */
  isRunning(): boolean;
  /** From now on, what this handle starts runs at a low priority and is measured. It may write in `folders`. */
  watch(limits: Limits, folders: string[]): Watch;
  /** Ends all members, those from before a crash too, and resolves when they are gone. */
  end(): Promise<void>;
}

export interface ShellCommand extends Partial<Pick<Confinement, 'writes' | 'ports' | 'services' | 'serves'>> {
  /** A line for `sh -c`. */
  command: string;
  /** The checkout. In a sandbox, the command may write only here and in `env.TMPDIR`. */
  cwd: string;
  /** The whole environment, but for the group's marker. */
  env: Record<string, string>;
  /** More paths that it may read in a sandbox. */
  read?: string[];
  /** It runs in a container of this image. */
  image?: Image;
  group: ProcessGroup;
  /** Input that is held open ends when the signal aborts, or when this process dies. */
  stdin?: string | { openUntil: AbortSignal };
  /** In milliseconds. */
  timeout: number;
  /** On abort, the command is ended and `run` rejects with the signal's reason. */
  signal: AbortSignal;
  /** With this, the command outlives this process. Once it has aborted, `signal` no longer ends the command. */
  shutdown?: AbortSignal;
  /** A watch's signal. On abort, the command is ended as after its timeout. */
  overLimit?: AbortSignal;
  /** Receives standard output and standard error as they come. */
  log(text: string): void;
}

export type ShellEnding =
  | { kind: 'exited'; code: number }
  | { kind: 'timedOut' }
  | { kind: 'overLimit'; text: string }
  /** Ended by SIGKILL or SIGTERM that we did not send, as when memory runs out. That says nothing about the code. */
  | { kind: 'killed'; signal: string };

/** `tail` is the bounded end of both streams, and `stdout` that of standard output alone. */
export type ShellResult = ShellEnding & { tail: string; stdout: string };

/** Runs a repository's own commands. */
export interface Shell {
  /**
   * Resolves when the command itself has exited. In a sandbox, what it left running ends with it. Elsewhere, and for a
   * release, that stays until its group is ended.
   */
  run(command: ShellCommand): Promise<ShellResult>;
}

export interface Processes {
  /** The same name, which may be any text, gives the same group. */
  group(name: string): ProcessGroup;
  /** Ends every group, those from before a crash too. */
  endAll(): Promise<void>;
}
