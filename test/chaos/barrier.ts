import type { Moment } from './scenes.ts';

/** Something that the factory has asked of the world outside, which the run lets happen in two halves. */
export interface Act {
  /** The name of its subject. */
  name: string;
  step: string;
  /** Somebody still waits for it. */
  alive(): boolean;
  /** Whether its second half has happened. */
  done(): boolean;
  /** Only Temporal can bring it to its end. */
  needsServer?: boolean;
  /** Each half happens once, however often it is called. */
  begin(): Promise<unknown>;
  end(): Promise<unknown>;
}

export function once<T>(job: () => Promise<T>): () => Promise<T> {
  let done: Promise<T> | undefined;
  return () => (done ??= job());
}

export async function playUpTo(act: Pick<Act, 'begin' | 'end'>, moment: Moment) {
  if (moment !== 'before') await act.begin();
  if (moment === 'after') await act.end();
}

const release = (act: Act) => void playUpTo(act, 'after').catch(() => {});

/** Holds each subject at the step where the next kill is to find it. */
export class Barrier {
  private wanted = new Map<string, string>();
  private readonly held = new Map<string, Act>();
  private waiting: Act[] | null = null;

  arrive(act: Act) {
    if (this.waiting) this.waiting.push(act);
    else if (this.wanted.get(act.name) === act.step && act.alive() && !this.holding(act.name))
      this.held.set(act.name, act);
    else release(act);
  }

  holding(name: string) {
    const act = this.held.get(name);
    return act?.alive() ? act : undefined;
  }

  /** Lets a held subject go on to a later step. */
  moveOn(name: string, step: string) {
    const act = this.held.get(name);
    this.wanted.set(name, step);
    this.held.delete(name);
    if (act) release(act);
  }

  /** Nothing new begins until `open`, so a kill finds each subject where the plan says. */
  shut() {
    this.waiting = [];
  }

  /** Holds no more, and leaves those that it holds as they are. */
  forget() {
    this.wanted = new Map();
    this.held.clear();
  }

  releaseHeld() {
    for (const act of this.held.values()) release(act);
    this.held.clear();
  }

  open(wanted: Map<string, string>) {
    const waiting = this.waiting ?? [];
    [this.wanted, this.waiting] = [wanted, null];
    for (const act of waiting) this.arrive(act);
  }
}
