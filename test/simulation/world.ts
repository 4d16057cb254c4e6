// Time, chance and the mail. Whatever waits in the real factory is a generator here, which the world lets go on one step at a time.
import type { Policy } from '../../domain/policy.ts';

export type Job<Result = void> = Generator<undefined, Result, undefined>;

/** Trouble that a real cause can bring back at every try. */
const LASTING = /red|blocks|fails|unmet|overloaded|unsound|objection|sent back|held/;

export class World {
  now = 1_000_000;
  readonly trace: string[] = [];
  readonly tasks: { job: Job; stalledFor: number }[] = [];
  /** What each channel has still to deliver, and what it delivered last. */
  readonly channels = new Map<string, { waiting: (() => void)[]; last?: () => void }>();
  /** The bad luck that the next steps will have, and that which an item has until a person steps in. */
  readonly badLuck: { dice: number; lasts: boolean }[] = [];
  readonly curses = new Map<string, { at: string; trouble: string }>();
  private serial = 0;

  constructor(
    readonly policy: Policy,
    private seed: number,
  ) {}

  name = (prefix: string) => `${prefix}-${++this.serial}`;
  /** A life that goes round in circles would say the same a thousand times. */
  say = (line: string) => void (line !== this.trace.at(-1) && this.trace.push(line));

  /** A number below `count`. */
  roll(count: number) {
    this.seed = (Math.imul(this.seed, 1_664_525) + 1_013_904_223) >>> 0;
    return Math.floor((this.seed / 2 ** 32) * count);
  }

  spawn(job: Job) {
    this.tasks.push({ job, stalledFor: 0 });
  }

  /** Each channel keeps its order, and none waits for another. */
  post(name: string, deliver: () => void) {
    const channel = this.channels.get(name) ?? { waiting: [] };
    this.channels.set(name, channel);
    function* carry(): Job {
      for (; channel.waiting[0]; yield) {
        channel.last = channel.waiting[0];
        channel.last();
        channel.waiting.shift();
        if (channel.waiting.length === 0) return;
      }
    }
    if (channel.waiting.push(deliver) === 1) this.spawn(carry());
  }

  /** Which of these befalls the item at this point, if any. */
  trouble<const Name extends string>(key: string, at: string, troubles: readonly Name[]): Name | null {
    const curse = this.curses.get(key);
    const luck = curse?.at === at ? undefined : this.badLuck.shift();
    const trouble = (curse?.at === at ? curse.trouble : luck && troubles[luck.dice % troubles.length]) as Name;
    if (!troubles.includes(trouble)) return null;
    if (luck?.lasts && LASTING.test(trouble)) this.curses.set(key, { at, trouble });
    this.say(`${key} has trouble at ${at}: ${trouble}`);
    return trouble;
  }
}
