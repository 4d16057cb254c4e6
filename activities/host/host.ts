import type PQueue from 'p-queue';
import type { CharterKeys } from '../../domain/charter.ts';
import type { Policy } from '../../domain/policy.ts';
import type { Agent } from '../../domain/ports/agent.ts';
import type { Artifacts } from '../../domain/ports/artifacts.ts';
import type { CodeHost } from '../../domain/ports/code-host.ts';
import type { Desks } from '../../domain/ports/desk.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { Notary } from '../../domain/ports/notary.ts';
import type { Packages } from '../../domain/ports/packages.ts';
import type { SecretScanner } from '../../domain/ports/secrets.ts';
import type { Processes, Shell } from '../../domain/ports/shell.ts';
import type { Switchboard } from '../../domain/ports/switchboard.ts';
import type { Tracker } from '../../domain/ports/tracker.ts';
import type { Role } from '../../domain/roles.ts';

/** The agent that plays a role. */
export interface Player {
  agent: Agent;
  name: string;
  /** Agents with the same credential share this name. */
  account: string;
}

/** A project, as a host has it. */
export interface HostedProject {
  policy: Policy;
  charter: CharterKeys;
  guards: { fileMb: number; secretsAllowedIn: string[] };
  /** All that child processes get of the environment. */
  env: Record<string, string>;
  mirror: Mirror;
  codeHost: CodeHost;
  tracker: Tracker;
  shell: Shell;
  packages: Packages;
  /** `name` picks a seat of the panel, or a candidate. */
  player(role: Role, name: string | null): Player;
  frozenTests: { command: string; files: string[]; config: string[] } | null;
  /** The names of the variables that set-up alone gets. */
  setupEnv: string[];
  /** For `release`, `health` and `rollback` alone: a shell with no sandbox, and the names of their variables. */
  releasing: { shell: Shell; env: string[] };
  /** Throws where one is not set on this host. */
  secrets(names: string[]): Record<string, string>;
  /** What an operator should know of how this host runs the project. */
  warnings: string[];
  /** Ends its sandbox. */
  close(): Promise<void>;
}

/** What it takes to run a repository's commands. It needs no Temporal, so `doctor` has one too. */
export interface Machine {
  project(name: string): HostedProject;
  desks: Desks;
  processes: Processes;
  artifacts: Artifacts;
  mask(text: string): string;
  slots: { agents: PQueue; gates: PQueue; git: PQueue };
  /** The steps that have each desk or wait for it. */
  turnstiles: Map<string, PQueue>;
  /** How many cards may have checkouts at once. */
  worktrees: number;
}

export interface Host extends Machine {
  notary(project: string): Notary;
  /** What is live may run from a release's checkout, so no sweep and no restart touches these. */
  releases: { desks: Desks; processes: Processes };
  switchboard: Switchboard;
  scanner: SecretScanner;
}
