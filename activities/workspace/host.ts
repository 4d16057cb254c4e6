import type PQueue from 'p-queue';
import type { CharterKeys } from '../../domain/gate/charter.ts';
import type { Policy } from '../../domain/policy.ts';
import type { Agent } from '../../domain/ports/agent.ts';
import type { Artifacts } from '../../domain/ports/artifacts.ts';
import type { CodeHost } from '../../domain/ports/code-host.ts';
import type { WorkflowGateway } from '../../domain/ports/gateway.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type { Packages } from '../../domain/ports/packages.ts';
import type { ReceiptSigner } from '../../domain/ports/receipt-signer.ts';
import type { SecretScanner } from '../../domain/ports/secrets.ts';
import type { Processes, Shell } from '../../domain/ports/shell.ts';
import type { Tracker } from '../../domain/ports/tracker.ts';
import type { Workspaces } from '../../domain/ports/workspace.ts';
import type { HostStep } from '../../domain/steps.ts';
import type { Role } from '../../domain/turn/roles.ts';
import type { Slot } from '../../domain/work-item/state.ts';
import type { Slots } from './slots.ts';

/** The agent that plays a role. */
export interface RoleAgent {
  agent: Agent;
  name: string;
  /** Agents with the same credential share this name. */
  account: string;
}

/** A project, as a host has it. */
export interface HostProject {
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
  agentFor(role: Role, name?: string | null): RoleAgent;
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
  project(name: string): HostProject;
  workspaces: Workspaces;
  processes: Processes;
  artifacts: Artifacts;
  mask(text: string): string;
  slots: Record<Slot | 'git', Slots>;
  /** Tells the step's card which slot it waits for, or with null that it has one. */
  tellWaiting?(step: HostStep, slot: Slot | null): Promise<unknown>;
  /** The steps that have each workspace or wait for it. */
  workspaceLocks: Map<string, PQueue>;
  /** How many cards may have checkouts at once. */
  worktrees: number;
}

export interface Host extends Machine {
  signer(project: string): ReceiptSigner;
  /** What is live may run from a release's checkout, so no sweep and no restart touches these. */
  releases: { workspaces: Workspaces; processes: Processes };
  gateway: WorkflowGateway;
  scanner: SecretScanner;
}
