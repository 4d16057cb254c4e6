// What people do: the helpful things that let everything end, and whatever else they may think of.
import { isTaken } from '../../domain/card/state.ts';
import { CONTROL_ACTIONS, type Intent } from '../../domain/work-item/reply.ts';
import { totalOf } from '../../domain/work-item/state.ts';
import { DRAFT } from '../rules/simulation.ts';
import type { Hosts } from './hosts.ts';
import type { Item, WithItems } from './item.ts';
import type { Project } from './project.ts';
import type { Promises } from './promises.ts';

const BY = { name: 'ana', via: 'test' };

/** Each may come at any moment. */
export const WHIMS: Record<string, (item: Item, name: string) => Intent> = {
  approve: () => ({ kind: 'approve' }),
  feedback: (_, text) => ({ kind: 'feedback', text }),
  answer: (_, text) => ({ kind: 'answer', text }),
  contract: ({ state }, name) => {
    const contract = state.kind === 'card' ? state.draft.contract : null;
    const draft = { ...DRAFT, outcome: `${contract?.outcome} ${name}` };
    return { kind: 'contract', draft, revision: contract?.revision ?? 0 };
  },
  ...Object.fromEntries(CONTROL_ACTIONS.map((action) => [action, () => ({ kind: 'control', action })])),
};

type Surroundings = WithItems & { project: Project; hosts: Hosts; promises: Promises };

export class People {
  /** Sends each reply again. */
  readonly sent: (() => void)[] = [];
  /** The items that a helpful reply is on its way to. */
  private readonly helped = new Set<Item>();

  constructor(private readonly world: Surroundings) {}

  /** It is about what the item shows now, and may arrive much later. */
  reply(item: Item, intent: Intent, arrived = () => {}) {
    const { world } = this;
    const [id, seen] = [world.name('reply'), item.state];
    const body = { ...intent, id, askId: seen.display.ask?.id ?? null, by: BY };
    const send = () =>
      world.post(id, () => {
        const before = item.state;
        const isNew = !before.replies.some((reply) => reply.id === id);
        if (isNew && !item.closed) world.say(`${item.key} gets ${'action' in intent ? intent.action : intent.kind}`);
        if (item.hear({ kind: intent.kind, body })) world.promises.replied(item, body, seen, isNew ? null : before);
        arrived();
      });
    this.sent.push(send);
    send();
  }

  edit(item: Item) {
    item.source = { ...item.source, body: `${item.source.body} ${this.world.name('edit')}.` };
    this.world.inform('the tracker', item.key, { kind: 'source', source: item.source });
  }

  /** Does one thing that something waits for. False where nothing does. */
  help(): boolean {
    const { project, hosts, curses } = this.world;
    for (const item of this.world.open()) {
      if (hosts.pollChecks(item)) return true;
      const intent = !this.helped.has(item) && helpFor(item);
      if (!intent) continue;
      if (item.state.display.ask?.kind === 'park') curses.delete(item.key);
      this.helped.add(item);
      this.reply(item, intent, () => this.helped.delete(item));
      return true;
    }
    const { paused, redBase } = project.settings;
    if ((paused === 'no' && !redBase) || this.world.tasks.length > 1) return false;
    this.world.say('The project goes on, on a green base');
    project.change({ paused: 'no', redBase: null });
    return true;
  }
}

function helpFor({ state, running }: Item): Intent | null {
  const { ask } = state.display;
  if (running) return null;
  if (!state.outcome && (state.control.paused || (state.kind === 'card' && isTaken(state))))
    return { kind: 'control', action: 'resume' };
  // Time clears these.
  if (!ask || ask.daily || ask.reason === 'no_host') return null;
  if (ask.kind === 'question') return { kind: 'answer', text: 'The first.' };
  if (ask.kind !== 'park' || ask.reason === 'human_step' || ask.reason === 'review_failed') return { kind: 'approve' };
  return { kind: 'control', action: 'retry', cardUsd: ask.reason === 'budget' ? totalOf(state) + 20 : undefined };
}
