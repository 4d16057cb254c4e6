import type { Artifacts } from '../../domain/ports/artifacts.ts';
import type { WorkflowGateway } from '../../domain/ports/gateway.ts';
import type { Tracker } from '../../domain/ports/tracker.ts';
import type { LearningOptions } from '../../domain/upkeep/studies.ts';
import type { Template } from '../../domain/upkeep/template.ts';

export interface KeptProject {
  tracker(): Promise<Tracker>;
  routines: Record<string, Template & { plan: boolean; overlap: 'skip' | 'allow' }>;
  watchdog?: { maxCards: number; stuckAfter: number };
  learning: LearningOptions;
}

export interface Upkeep {
  project(name: string): KeptProject;
  artifacts: Artifacts;
  gateway: WorkflowGateway;
  mask(text: string): string;
  standing(project: string): Promise<{ paused: boolean; baseRed: boolean }>;
  pauseRoutine(project: string, routine: string, why: string): Promise<void>;
}
