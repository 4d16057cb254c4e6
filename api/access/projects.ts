import { denial, may, type Right } from '../../domain/access/rules.ts';
import { ForbiddenError, UsageError } from '../../domain/faults.ts';
import type { Policy } from '../../domain/policy.ts';
import type { Tracker } from '../../domain/ports/tracker.ts';
import type { Firable } from '../../domain/upkeep/fire.ts';
import type { Declared } from '../../domain/upkeep/routine-inputs.ts';
import type { Template } from '../../domain/upkeep/template.ts';
import type { Sender } from '../../domain/work-item/reply.ts';
import { operatesAll, whyNoProject } from './rights.ts';

export interface ClientProject {
  name: string;
  policy: Policy;
  maskTyped(text: string): string;
  tracker(): Promise<Tracker>;
  standsOnBase(commit: string): Promise<boolean>;
  options: {
    routines: Record<string, Firable & Template & { cron?: string; every?: number; inputs?: Declared }>;
    candidates: Record<string, { agent?: unknown; instructions?: string }>;
    sandbox?: string;
    allow?: { hosts: string[] };
  };
}

/** The configured projects as one caller has them. With no caller they are the factory's own, and nothing is refused. */
export class ProjectAccess {
  constructor(
    /** All of them, whoever calls: `chosen` gives those that the caller may read. A saved configuration replaces them. */
    public configured: ClientProject[],
    protected readonly caller: Sender | null,
  ) {}

  get sender(): Sender {
    return this.caller ?? { name: 'Jidoka', via: 'factory' };
  }

  /** Whether the caller operates every project. */
  get isOperator(): boolean {
    return !this.caller || operatesAll(this.configured, this.caller);
  }

  /** A project that has left the configuration has no rules, so what remains of it is for operators. */
  reads(project: string): boolean {
    const known = this.configured.find(({ name }) => name === project);
    return known && this.caller ? may(known.policy.access, this.caller, 'read') : this.isOperator;
  }

  /** The same for all callers who may read the same. */
  get readable(): string {
    return this.isOperator ? '*' : this.configured.flatMap(({ name }) => (this.reads(name) ? name : [])).join();
  }

  /** Throws unless the caller has the right. */
  require(right: Right, project: string): void {
    const { name, policy } = this.project(project);
    const denied = this.caller && denial(name, policy.access, this.caller, right);
    if (denied) throw new ForbiddenError(denied);
  }

  /** The project of that name, or all that the caller may read. */
  chosen(project?: string): ClientProject[] {
    if (project) return [this.project(project)];
    const readable = this.configured.filter(({ name }) => this.reads(name));
    if (readable.length === 0) throw new ForbiddenError(whyNoProject(this.configured, this.sender));
    return readable;
  }

  /** The configured project of that name, or the only one. */
  project(project?: string): ClientProject {
    const [found, ...others] = this.chosen().filter(({ name }) => !project || name === project);
    if (found && others.length === 0) return found;
    const hidden = this.configured.find(({ name }) => name === project);
    if (hidden) throw new ForbiddenError(denial(hidden.name, hidden.policy.access, this.sender, 'read') ?? '');
    const names = this.chosen()
      .map(({ name }) => name)
      .join(', ');
    throw new UsageError(
      `${project ? `There is no project ${project}.` : 'There are several projects.'} Name one of ${names} with --project.`,
    );
  }
}
