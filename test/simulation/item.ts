// A card or a plan, in the loop of workflows/work-item/run.ts.
import { progressOf } from '../../domain/card/rules.ts';
import type { Card } from '../../domain/card/state.ts';
import { type CardOrPlan, newItem } from '../../domain/card-or-plan.ts';
import type { CallOutcome } from '../../domain/migrations/versions.ts';
import type { Plan } from '../../domain/plan/state.ts';
import type { Settings } from '../../domain/policy.ts';
import type { CardEvent } from '../../domain/work-item/events.ts';
import { labelled } from '../../domain/work-item/labels.ts';
import {
  begin,
  fold,
  isTurnNext,
  type Message,
  type Rules,
  read,
  ruleOf,
  updateStatus,
} from '../../domain/work-item/rules.ts';
import type { Source } from '../../domain/work-item/state.ts';
import type { RunningStep, StepRule } from '../../domain/work-item/step.ts';
import type { Job, World } from './world.ts';

export type RuleSet = { card: Rules<Card>; plan: Rules<Plan> };
export type Step = { running: RunningStep<CardOrPlan>; rule: StepRule<CardOrPlan, unknown> };

export interface WithItems extends World {
  items: Map<string, Item>;
  open(): Item[];
  file(key: string, source: Source): void;
  inform(from: string, key: string, event: CardEvent): void;
}

interface Surroundings extends WithItems {
  rules: RuleSet;
  hosts: { perform(item: Item, step: Step): Job<CallOutcome> };
  project: { settings: Settings; hearOf(step: Step, ended: CallOutcome, usd: number, turnIsNext: boolean): void };
}

export class Item {
  state: CardOrPlan;
  running: RunningStep<CardOrPlan> | null = null;
  until: number | null = null;
  closed = false;
  /** How many messages it has had, and had when its last step began. */
  heard = 0;
  heardBefore = 0;
  readonly rules: Rules<CardOrPlan>;
  private reported = '';

  constructor(
    private readonly world: Surroundings,
    readonly key: string,
    /** As the tracker has it now. */
    public source: Source,
  ) {
    const kind = labelled(source, 'plan') ? 'plan' : 'card';
    const start = { project: 'shop', key, source, settings: world.project.settings };
    this.state = newItem(kind, start, `run-${key}`, world.now);
    this.rules = world.rules[kind] as Rules<CardOrPlan>;
  }

  /** Its workflow has cancelled the running step. */
  get cancelled() {
    const { running, state } = this;
    if (!running || !ruleOf(this.rules, running.name).interruptible) return false;
    return state.control.interrupts !== running.began.control.interrupts;
  }

  /** False once its workflow has closed. */
  hear(message: Message): boolean {
    if (this.closed) return false;
    this.heard++;
    if ('events' in message) this.world.say(`${this.key} hears ${message.events.map(wordsFor)}`);
    this.state = read(this.rules, this.state, message, this.world.now);
    this.goOn();
    return true;
  }

  goOn() {
    const { world, rules, key } = this;
    if (this.running || this.closed) return this.tellPlan();
    const next = rules.decide(this.state, world.now);
    this.state = updateStatus(rules, this.state, next, world.now);
    this.until = 'until' in next ? next.until : null;
    if (next.kind === 'step') {
      this.running = begin(rules, this.state, next.name, world.now);
      this.state = this.running.began;
      this.heardBefore = this.heard;
      world.say(`${key} begins ${next.name}`);
      world.spawn(this.run(this.running));
    }
    this.tellPlan();
    // It closes once its plan has heard the last of it, unless a reply has come meanwhile.
    if (next.kind === 'close')
      world.post(`${key} to its plan`, () => {
        this.closed ||= !this.running && rules.decide(this.state, world.now).kind === 'close';
      });
  }

  private *run(running: RunningStep<CardOrPlan>): Job {
    const { world, rules } = this;
    const rule = ruleOf(rules, running.name);
    const ended: CallOutcome = yield* world.hosts.perform(this, { running, rule });
    yield;
    const before = this.state.spend.usd;
    this.state = fold(rules, this.state, running, ended, world.now);
    this.running = null;
    world.project.hearOf(
      { running, rule },
      ended,
      this.state.spend.usd - before,
      isTurnNext(rules, this.state, world.now),
    );
    this.goOn();
  }

  private tellPlan() {
    const { state, world, key } = this;
    if (state.kind !== 'card' || !state.assignment) return;
    const [progress, plan] = [progressOf(state), world.items.get(state.assignment.plan)];
    if (JSON.stringify(progress) === this.reported) return;
    this.reported = JSON.stringify(progress);
    world.post(`${key} to its plan`, () => plan?.hear({ events: [{ kind: 'progress', progress }] }));
  }
}

const wordsFor = (event: CardEvent) =>
  event.kind === 'landing'
    ? `from the queue: ${event.result.kind}`
    : event.kind === 'progress'
      ? `that ${event.progress.key} is ${event.progress.stage}`
      : event.kind;
