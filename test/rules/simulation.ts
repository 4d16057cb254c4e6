import type { Begun, Result } from '../../domain/card/begun.ts';
import { decide } from '../../domain/card/decide.ts';
import { read } from '../../domain/card/inbox.ts';
import type { News } from '../../domain/card/news.ts';
import { isStep, type Next } from '../../domain/card/next.ts';
import { present } from '../../domain/card/present.ts';
import { begin, fold } from '../../domain/card/results.ts';
import { type Card, newCard, type Source } from '../../domain/card/state.ts';
import type { Gate, Work } from '../../domain/card/work.ts';
import { type Policy, settingsFor } from '../../domain/policy.ts';
import type { TurnOutcome } from '../../domain/steps.ts';
import type { Draft, Finding } from '../../domain/turn/roles.ts';
import type { Intent } from '../../domain/work-item/reply.ts';

export const POLICY: Policy = {
  autonomy: 'supervised',
  retry: { attempts: 3, backoff: 1000 },
  timeouts: { turn: 60_000, gate: 60_000, checks: 600_000, grace: 1000, host: 60_000, health: 1000 },
  budget: { turnUsd: 20, cardUsd: 75, planUsd: 500, dayUsd: 300, upkeepUsd: 50 },
  panel: [{ name: 'reviewer', shadow: false }],
  frozenTests: false,
  upkeep: [],
  poll: 1000,
  checks: null,
  pullRequests: false,
  chat: false,
  labels: [],
  landing: 'main',
  window: 20,
};

export const SOURCE: Source = {
  title: 'Greet',
  body: 'Say hello.',
  url: null,
  priority: 3,
  blockedBy: [],
  trusted: true,
  problem: null,
};
export const DRAFT: Draft = {
  outcome: 'It greets.',
  acceptance: [],
  scope: { in: ['src/**'], out: [] },
  questions: [],
};
export const MAJOR: Finding = { severity: 'major', file: 'src/a.ts', text: 'Wrong.' };
export const RED = { name: 'npm test', tail: 'It failed.' };

/** A card's rules with no server: the same loop as the workflow's, and a world that a test plays by hand. */
export class Simulation {
  card: Card;
  now = 1_000_000;
  begun: Begun | null = null;
  /** Every step that was begun: a role, or the kind of step. */
  readonly steps: string[] = [];
  private serial = 0;

  constructor(policy: Partial<Policy> = {}, source: Partial<Source> = {}) {
    const start = {
      project: 'shop',
      key: 'greet',
      source: { ...SOURCE, ...source },
      settings: settingsFor({ ...POLICY, ...policy }),
    };
    this.card = newCard(start, 'life', this.now);
    this.advance();
  }

  /** The step that runs, the ask's kind or reason, `wait`, or the ending. */
  get doing(): string {
    if (this.begun) return this.steps.at(-1) as string;
    const next = decide(this.card, this.now);
    if (next.kind === 'ask') return next.ask.reason ?? next.ask.kind;
    return next.kind === 'close' ? next.stage : next.kind;
  }

  private advance(): Next | null {
    if (this.begun) return null;
    const next = decide(this.card, this.now);
    this.card = present(this.card, next, this.now);
    if (isStep(next)) {
      this.begun = begin(this.card, next, this.now);
      this.card = this.begun.card;
      this.steps.push(next.kind === 'turn' ? next.role : next.kind);
    }
    return next;
  }

  wait(milliseconds: number) {
    this.now += milliseconds;
    this.advance();
    return this;
  }

  finish(result: Result) {
    if (!this.begun) throw new Error(`No step is running: ${this.doing}`);
    // Through JSON, as continue-as-new would carry it.
    this.card = JSON.parse(JSON.stringify(fold(this.card, this.begun, result, this.now)));
    this.begun = null;
    return this.wait(1);
  }

  reply(intent: Intent, askId = this.card.ask?.id ?? null, id = `reply-${++this.serial}`) {
    this.card = read(
      this.card,
      { kind: intent.kind, body: { ...intent, id, askId, by: { name: 'ana', via: 'test' } } },
      this.now,
    );
    this.advance();
    return this.card.outcomes.find((outcome) => outcome.id === id);
  }

  news(news: News) {
    this.card = read(this.card, { news: [news] }, this.now);
    return this.wait(1);
  }

  /** The work after a new commit. A clean merge of the base keeps its `change`. */
  commit(clean = false): Work {
    const head = `commit-${++this.serial}`;
    const { work } = this.begun?.card ?? this.card;
    return {
      base: clean ? `base-${this.serial}` : (work?.base ?? 'base'),
      head,
      change: clean && work ? work.change : head,
      ref: 'ref',
    };
  }

  turn(outcome: TurnOutcome, work: Work | null = null, costUsd = 0.25) {
    return this.finish({ kind: 'turn', turn: { outcome, work, usage: { costUsd }, agent: 'test', account: 'test' } });
  }

  gate(failure: typeof RED | null = null, work = this.begun?.card.work as Work, more: Partial<Gate> = {}) {
    const gate = { tree: `tree-${work.head}`, commands: ['npm test'], failure, flaky: false, log: 'log', ...more };
    const overview = { files: [], fileCount: 0, weakenedTests: [], diff: 'diff' };
    return this.finish({ kind: 'verify', verified: { kind: 'gated', work, gate, overview, passOnBase: [] } });
  }

  /** The running step goes well. */
  succeed() {
    const { doing } = this;
    if (doing === 'draft') return this.turn({ kind: 'drafted', draft: DRAFT, grants: [] });
    if (doing === 'readiness') return this.turn({ kind: 'judged', readiness: { ready: true } });
    if (doing === 'review') return this.turn({ kind: 'reviewed', findings: [] });
    if (doing === 'verify') return this.gate();
    if (doing === 'place') return this.finish({ kind: 'place', host: 'host' });
    if (doing === 'publish')
      return this.finish({ kind: 'publish', published: { kind: 'published', number: 1, url: 'http://pull' } });
    if (doing === 'finish') return this.finish({ kind: 'finish', finished: { redBase: null } });
    if (doing === 'followUp') return this.finish({ kind: 'followUp', key: 'follow-up' });
    if (doing === 'enqueue' || doing === 'withdraw' || doing === 'end') return this.finish({ kind: doing });
    return this.turn(
      { kind: 'claimed', claim: { status: 'done', summary: 'Done.', files: [] }, objection: null },
      this.commit(),
    );
  }

  /** Lets every step go well, and gives every approval, until the card does `goal`. */
  until(goal: string) {
    for (let left = 100; this.doing !== goal; left--) {
      const { doing, card } = this;
      if (left === 0) throw new Error(`The card never came to ${goal}: ${this.steps.join(' ')} ${doing}`);
      if (this.begun) this.succeed();
      else if (doing === 'contract' || doing === 'merge') this.reply({ kind: 'approve' });
      else if (card.ticket?.withdrawing)
        this.news({ kind: 'landing', ticket: card.ticket.id, result: { kind: 'withdrawn' } });
      else if (card.ticket)
        this.news({ kind: 'landing', ticket: card.ticket.id, result: { kind: 'merged', commit: 'merged' } });
      else if (card.pull?.head && card.checks?.head !== card.pull.head)
        this.news({ kind: 'checks', head: card.pull.head, failure: null });
      else this.wait(POLICY.retry.backoff);
    }
    return this;
  }
}
