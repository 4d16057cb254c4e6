import { expect } from 'vitest';
import { filingsOf, untoldEvents } from '../../domain/plan/members.ts';
import type { Plan } from '../../domain/plan/state.ts';
import type { Policy } from '../../domain/policy.ts';
import type { PlannedCard, Requirement } from '../../domain/schemas/outputs.ts';
import type { Progress } from '../../domain/work-item/assignment.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import { BRIEF, blueprint } from '../support/plans.ts';
import { Simulation } from './simulation.ts';

export const MERGED = { stage: 'done', mergedCommit: 'merged' } as const;

/** The plan's own chores go well. Its cards are `K1`, `K2` and so on, and a test speaks for them. */
export class PlanSimulation extends Simulation<Plan> {
  /** The commits that a person has reverted. */
  declare reverted?: string[];

  constructor(
    autonomy: Policy['autonomy'],
    cards: PlannedCard[],
    policy: Partial<Policy> = {},
    requirements?: Requirement[],
  ) {
    super({ autonomy, ...policy }, { body: BRIEF, labels: [LABELS.plan] });
    this.chores().plans(cards, requirements);
  }

  get plan() {
    return this.card;
  }

  chores(): this {
    const { doing, plan } = this;
    if (['findHost', 'ensureBase', 'adopt', 'replan', 'beginWatch'].includes(doing)) this.succeed();
    else if (doing === 'findReverts') this.finish(this.reverted ?? []);
    else if (doing === 'informCards') {
      this.finish(untoldEvents(plan).map(({ key, hash }) => ({ key, hash, delivered: true })));
    } else if (doing === 'fileCards') {
      const keyAt = (at: number) => `K${plan.members.length + at + 1}`;
      this.finish(filingsOf(plan).map((filing, at) => ({ ...filing, key: keyAt(at), text: '' })));
    } else return this;
    return this.chores();
  }

  plans(cards: PlannedCard[], requirements?: Requirement[]) {
    expect(this.chores().doing).toBe('plan');
    return this.turn({ kind: 'planned', blueprint: blueprint(cards, requirements) }).chores();
  }

  says(...intent: Parameters<Simulation['reply']>) {
    expect(this.reply(...intent)?.status).toBe('accepted');
    return this.chores();
  }

  hears(key: string, progress: Partial<Progress>) {
    const idle = {
      key,
      runId: key,
      stage: 'todo',
      ask: null,
      costUsd: 0,
      mergedCommit: null,
      starvedAt: null,
    } as const;
    return this.event({ kind: 'progress', progress: { ...idle, answers: [], ...progress } }).chores();
  }
}
