// All the parts in one world, and what happens next in it.
import type { Policy } from '../../domain/policy.ts';
import type { CardEvent } from '../../domain/work-item/events.ts';
import type { Source } from '../../domain/work-item/state.ts';
import { Hosts } from './hosts.ts';
import { Item, type RuleSet } from './item.ts';
import { Landing } from './landing.ts';
import { People } from './people.ts';
import { Project } from './project.ts';
import { Promises } from './promises.ts';
import { World } from './world.ts';

/** A life that is not over after this many events without a disturbance is going round in circles. */
const LONGEST_CALM = 2000;

export class Factory extends World {
  readonly items = new Map<string, Item>();
  readonly project: Project = new Project(this);
  readonly landing: Landing = new Landing(this);
  readonly hosts: Hosts = new Hosts(this);
  readonly people: People = new People(this);
  readonly promises: Promises = new Promises(this);

  constructor(
    readonly rules: RuleSet,
    policy: Policy,
    seed: number,
  ) {
    super(policy, seed);
  }

  open = () => [...this.items.values()].filter(({ closed }) => !closed);

  file(key: string, source: Source) {
    const item = new Item(this, key, source);
    this.items.set(key, item);
    item.goOn();
  }

  inform(from: string, key: string, event: CardEvent) {
    this.post(`${from} to ${key}`, () => this.items.get(key)?.hear({ events: [event] }));
  }

  /** One thing that is due happens. False once everything has ended. */
  goOn(): boolean {
    for (const task of this.tasks) task.stalledFor = Math.max(0, task.stalledFor - 1);
    const ready = this.tasks.filter(({ stalledFor }) => stalledFor === 0);
    if ((ready.length === 0 || this.roll(4) === 0) && this.people.help()) return this.pass(1000);
    const due = ready.length > 0 ? ready : this.tasks;
    const task = due[this.roll(due.length)];
    if (task) {
      if (task.job.next().done) this.tasks.splice(this.tasks.indexOf(task), 1);
      return this.pass(1000);
    }
    if (this.open().length === 0) return false;
    const timer = Math.min(...[...this.open(), this.project, this.landing].map(({ until }) => until ?? Infinity));
    this.promises.keep(timer < Infinity, 'Nothing is stuck', () => this.standing());
    return this.pass(Math.max(1, timer - this.now));
  }

  /** Time passes, timers fire, and the promises are checked. */
  pass(milliseconds: number): true {
    this.now += milliseconds;
    for (const part of [this.project, this.landing, ...this.items.values()])
      if (part.until !== null && part.until <= this.now) part.goOn();
    this.promises.afterEvent();
    return true;
  }

  /** With people's help and no more bad luck, everything ends. */
  runOut() {
    for (let left = LONGEST_CALM; this.goOn(); left--)
      this.promises.keep(left > 0, 'Nothing goes round in circles', () => this.standing());
    this.promises.atEnd();
  }

  private standing = () =>
    this.open()
      .map(({ key, state }) => `${key}: ${state.display.status}`)
      .join(' ');
}
