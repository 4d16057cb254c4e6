import PQueue from 'p-queue';
import { CHARTER_FILE, type Charter, charterKeysIn, HOOKS_FILE, readCharter } from '../../domain/gate/charter.ts';
import type { CharterKeys } from '../../domain/gate/charter-keys.ts';
import { DEVCONTAINER_FILES } from '../../domain/gate/image.ts';
import type { Policy } from '../../domain/policy.ts';
import type { Agent } from '../../domain/ports/agent.ts';
import type { Artifacts } from '../../domain/ports/artifacts.ts';
import type { Camera } from '../../domain/ports/camera.ts';
import type { CodeHost } from '../../domain/ports/code-host.ts';
import type { WorkflowGateway } from '../../domain/ports/gateway.ts';
import type { Mirror } from '../../domain/ports/git.ts';
import type {
  Images,
  Mask,
  Packages,
  ReceiptSigner,
  SecretScanner,
  Workspace,
  Workspaces,
} from '../../domain/ports/host.ts';
import type { Container } from '../../domain/ports/sandbox.ts';
import type { ServiceRunner } from '../../domain/ports/services.ts';
import type { Limits, Processes, ProcessGroup, Shell } from '../../domain/ports/shell.ts';
import type { Tracker } from '../../domain/ports/tracker.ts';
import type { HostStep, PastBase } from '../../domain/steps.ts';
import type { Role } from '../../domain/turn/roles.ts';
import { type CardId, logRef, slugOf } from '../../domain/work-item/names.ts';
import type { Shortage, Slot } from '../../domain/work-item/state.ts';
import { type Heartbeat, withHeartbeat } from '../heartbeat.ts';
import type { Mailboxes } from '../turn/steering.ts';
import { maskIn } from './mask.ts';
import type { Room } from './room.ts';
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
  identity: { name: string; email: string; signingKey?: string };
  limits: Limits;
  /** All that child processes get of the environment. */
  env: Record<string, string>;
  mirror: Mirror;
  codeHost: CodeHost;
  tracker: Tracker;
  shell: Shell;
  services: ServiceRunner;
  packages: Packages;
  images: Images;
  /** Null where the host has no browser. */
  camera(): Camera | null;
  /** `name` picks a seat of the panel, or a candidate. */
  agentFor(role: Role, name?: string | null, container?: Container): RoleAgent;
  frozenTests: { command: string; files: string[]; config: string[] } | null;
  /** The names of the variables that set-up alone gets. */
  setupEnv: string[];
  /** For `release`, `health` and `rollback` alone: a shell with the network, and the names of their variables. */
  releasing: { shell: Shell; env: string[] };
  /** Throws where one is not set on this host. */
  secrets(names: string[]): Record<string, string>;
  pasts: {
    /** The project as a trial has it, with all its own files in `dir`. Nothing in it is later than the commit. */
    open(past: PastBase, dir: string): Promise<HostProject>;
    /** Ends that project's sandbox. */
    close(past: PastBase): Promise<void>;
  };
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
  mask: Mask;
  slots: Record<Slot | 'git' | 'steward', Slots>;
  room: Room;
  /** Tells the step's card what it waits for, or with null that it has begun. */
  tellWaiting?(step: HostStep, waitsFor: Shortage | null): Promise<unknown>;
  /** The steps that have each workspace or wait for it. */
  workspaceLocks: Map<string, PQueue>;
  /** Names a disk of its own that is full. */
  fullDisk?(): string | null;
  /** How many cards may have checkouts at once. */
  worktrees: number;
}

export interface Host extends Machine {
  /** The names of those in its configuration. */
  projects: string[];
  signer(project: string): ReceiptSigner;
  /** What is live may run from a release's checkout, so no sweep and no restart touches these. */
  releases: { workspaces: Workspaces; processes: Processes };
  /** The projects whose release or rollback it is running. */
  releasing: Set<string>;
  gateway: WorkflowGateway;
  scanner: SecretScanner;
  mailboxes: Mailboxes;
}

export async function charterAt({ mirror, charter }: HostProject, base: string): Promise<Charter> {
  const [file, hooks, files] = await Promise.all([
    mirror.readFile(base, CHARTER_FILE),
    mirror.readFile(base, HOOKS_FILE),
    mirror.filesByPath(base),
  ]);
  const path = DEVCONTAINER_FILES.find((name) => files.has(name));
  const devcontainer = path ? { path, text: (await mirror.readFile(base, path)) ?? '' } : undefined;
  const { image, ...rest } = readCharter({ charter: file, hooks, devcontainer }, charter);
  return { ...rest, image: image && { ...image, commit: base } };
}

/** The project for work on an old commit, which may have no charter. Today's fills in what that leaves out. */
export async function withTodaysCharter(project: HostProject): Promise<HostProject> {
  const { mirror, charter } = project;
  const today = charterKeysIn(await mirror.readFile((await mirror.fetchBase()).tip, CHARTER_FILE));
  const given = Object.fromEntries(Object.entries(today).filter(([, value]) => value !== undefined));
  const guarded = [...(charter.protected ?? []), ...(today.protected ?? [])];
  return { ...project, charter: { ...charter, ...given, protected: guarded } };
}

/** All that one step works with. While it lasts, no other step touches the card's workspace. */
export interface StepContext<H extends Machine = Host> {
  host: H;
  project: HostProject;
  step: HostStep;
  workspace: Workspace;
  heartbeat: Heartbeat;
  log: StepLog;
}

/** Enough for a step that calls no workflow. */
export type LocalContext = StepContext<Machine>;

/** Whose workspace it is, as its note on disk says. `life` is the run id. */
export type Owner = CardId & { life: string; trial?: { past: PastBase; usedAt: number } };

export const workspaceName = (step: HostStep): string => `${slugOf(step)}-${step.runId.slice(-6)}`;

/** A step that no card owns, so the next sweep removes its workspace. */
export function projectStep(
  project: string,
  runId: string,
  log = logRef({ project, key: '' }, runId, 'gate'),
): HostStep {
  return { project, key: '', runId, priority: 0, ref: '', log };
}

export function inWorkspace<T>(host: Host, step: HostStep, job: (context: StepContext) => Promise<T>): Promise<T> {
  return withHeartbeat(host.mask, (heartbeat) =>
    aloneAt(host, workspaceName(step), () => withContext(host, step, heartbeat, job)),
  );
}

export async function withContext<H extends Machine, T>(
  host: H,
  step: HostStep,
  heartbeat: Heartbeat,
  job: (context: StepContext<H>) => Promise<T>,
): Promise<T> {
  heartbeat.signal.throwIfAborted();
  const { project, key, runId, past } = step;
  const workspace = host.workspaces.open(workspaceName(step));
  const owner: Owner = { project, key, life: runId, trial: past && { past, usedAt: Date.now() } };
  if (past || !(await workspace.notes.get<Owner>('owner'))) await workspace.notes.set('owner', owner);
  const mask = await maskIn(host.project(project).mirror, host.mask);
  const log = maskedLog(await host.artifacts.append(step.log), mask);
  try {
    return await job({
      host: { ...host, mask },
      project: await projectOf(host, step),
      step,
      workspace,
      heartbeat,
      log,
    });
  } catch (error) {
    throw heartbeat.signal.aborted ? error : await explained(host, step, error);
  } finally {
    await log.close();
  }
}

async function projectOf(host: Machine, { past, ...step }: HostStep): Promise<HostProject> {
  const project = host.project(step.project);
  if (!past) return project;
  return project.pasts.open(past, host.workspaces.open(workspaceName({ ...step, runId: past.runId })).kept);
}

/** A step that has failed may have met a full disk or a damaged mirror. That is then its fault, and it runs again. */
async function explained(host: Machine, step: HostStep, error: unknown): Promise<unknown> {
  const full = host.fullDisk?.();
  if (full) return new Error(full);
  const damage = await host.project(step.project).mirror.repair(error);
  return damage ? new Error(damage) : error;
}

/** Temporal may start a step again while its first attempt is still alive, so the host keeps to one writer itself. */
export async function aloneAt<T>(host: Machine, workspace: string, job: () => Promise<T>): Promise<T> {
  const lock = host.workspaceLocks.get(workspace) ?? new PQueue({ concurrency: 1 });
  host.workspaceLocks.set(workspace, lock);
  try {
    return await lock.add(job);
  } finally {
    if (lock.size + lock.pending === 0) host.workspaceLocks.delete(workspace);
  }
}

/** Set-up may leave services running until teardown. What a turn or a gate starts ends with it. */
export function groupOf({ host, workspace }: LocalContext, purpose: 'step' | 'work' | 'gate'): ProcessGroup {
  return host.processes.group(`${workspace.name}/${purpose}`);
}

/** A longer line is written in pieces, and a secret that lies across two of them would not be masked. */
const LONGEST_LINE = 64 * 1024;
/** A command that prints without end must not fill the disk. */
const LOG_MB = 50;

export interface StepLog {
  write(text: string): void;
  line(text: string): void;
  close(): Promise<void>;
}

/** A step's log, masked by whole lines. A log that cannot be stored never fails its step. */
export function maskedLog(log: Omit<StepLog, 'line'>, mask: (text: string) => string): StepLog {
  let unfinished = '';
  let room = LOG_MB * 1024 * 1024;

  function write(text: string): void {
    if (room <= 0) return;
    room -= text.length;
    unfinished += text;
    const end = unfinished.length > LONGEST_LINE ? unfinished.length : unfinished.lastIndexOf('\n') + 1;
    if (end > 0) log.write(mask(unfinished.slice(0, end)));
    unfinished = unfinished.slice(end);
    if (room <= 0) log.write(`\nThe log has reached ${LOG_MB} MB. The rest is not kept.\n`);
  }

  return {
    write,
    line: (text) => write(`${unfinished ? '\n' : ''}${text}\n`),
    async close() {
      if (unfinished) write('\n');
      await log.close().catch(() => {});
    },
  };
}
