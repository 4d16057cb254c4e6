import PQueue from 'p-queue';
import { type Policy, type Settings, settingsFor } from '../../domain/policy.ts';
import type { Artifacts } from '../../domain/ports/artifacts.ts';
import type { Chat } from '../../domain/ports/chat.ts';
import type { CodeHost } from '../../domain/ports/code-host.ts';
import type { WorkflowGateway } from '../../domain/ports/gateway.ts';
import type { NewCard, Tracker, TrackerCard } from '../../domain/ports/tracker.ts';
import type { Role } from '../../domain/turn/roles.ts';
import type { Rule } from '../../domain/upkeep/reactions.ts';
import type { LearningOptions } from '../../domain/upkeep/studies.ts';
import type { Template } from '../../domain/upkeep/template.ts';

/** A project, as a control worker has it. */
export interface ControlledProject {
  tracker: Tracker;
  codeHost: CodeHost;
  chat: Chat | null;
  policy: Policy;
  routines: Record<string, Template & { plan: boolean; report: boolean; overlap: 'skip' | 'allow'; on?: Rule }>;
  watchdog?: { maxCards: number; stuckAfter: number };
  learning: LearningOptions;
  baseBranch(): Promise<string>;
  /** The commit of each of the repository's refs of these names, or below these folders. */
  listRefs(folders: string[]): Promise<Map<string, string>>;
  /** Whether the base has this commit, and has not reverted it. */
  standsOnBase(commit: string): Promise<boolean>;
  /** The name that all agents with the same credential share. */
  accountFor(role: Role, agentName?: string | null): string;
}

export interface Control {
  /** The names of those in its configuration. */
  projects: string[];
  project(name: string): ControlledProject;
  artifacts: Artifacts;
  gateway: WorkflowGateway;
  mask(text: string): string;
}

/** A project that has never run stands as it is configured. */
export async function settingsOf({ gateway, project }: Control, name: string): Promise<Settings> {
  const { policy } = project(name);
  return (await gateway.project(name)).settings ?? settingsFor(policy);
}

/** For a card that may be its project's first. */
export async function fileCard({ project, gateway }: Control, name: string, card: NewCard): Promise<TrackerCard> {
  const { tracker } = project(name);
  await tracker.ensureCreated?.(async () => (await gateway.countRunning(name)) > 0);
  return tracker.ensureCard(card);
}

/** Does the jobs, a few at a time. One that fails stops no other, and is thrown at the end. */
export async function runJobs(jobs: (() => Promise<unknown>)[]): Promise<void> {
  const queue = new PQueue({ concurrency: 8 });
  const results = await Promise.allSettled(jobs.map((job) => queue.add(job)));
  const failed = results.find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}
