import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { askMark, withMark } from '../../adapters/trackers/comments.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import type { FakeIssues } from '../github/fake-issues.ts';
import { type Barrier, once } from './barrier.ts';

export const answerFor = (key: string) => `ANSWER-${key}`;

/**
 * Answers questions and approves merges through the API, and approves contracts in the tracker. A reply is sent again
 * only until it is acknowledged, so one that the factory loses leaves its card waiting for ever.
 */
export class Person {
  readonly token = randomUUID();
  apiUrl = '';
  cards = new Map<string, CardView>();
  /** The cards whose merge has to wait, and those whose merge was approved. */
  readonly delayed = new Set<string>();
  readonly queued = new Set<string>();
  /** The asks whose reply was acknowledged. */
  readonly acknowledged = new Set<string>();
  readonly refusals: string[] = [];
  private readonly seen = new Set<string>();
  private readonly left = new AbortController();

  constructor(
    private readonly issues: FakeIssues,
    private readonly barrier: Barrier,
  ) {}

  async attend() {
    while (!this.left.signal.aborted) {
      const listed = await this.get<CardView[]>('cards').catch(() => []);
      for (const card of listed) this.cards.set(card.key, card);
      for (const card of listed) this.consider(card);
      await sleep(400);
    }
  }

  leave = () => this.left.abort();

  async get<T>(path: string): Promise<T> {
    const response = await this.call(path);
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  private consider({ key, ask }: CardView) {
    const name = `${key} ${ask?.id}`;
    if (!ask || this.seen.has(name)) return;
    if (ask.kind === 'question') {
      const send = once(() => this.reply(key, ask.id, { kind: 'answer', text: answerFor(key) }));
      const begin = once(() => Promise.race([send(), sleep(100)]));
      this.barrier.arrive({ key, step: 'answer', alive: () => true, begin, end: send });
    } else if (ask.kind === 'contract') {
      if (!this.issues.comments(key).some((text) => text.startsWith(withMark(askMark(ask.id), '')))) return;
      this.issues.comment(Number(key), '/jidoka approve');
      this.acknowledged.add(name);
    } else if (ask.kind === 'merge' && !this.delayed.has(key)) {
      this.queued.add(key);
      this.reply(key, ask.id, { kind: 'approve' });
    } else return;
    this.seen.add(name);
  }

  private async reply(key: string, askId: string, intent: object) {
    const body = JSON.stringify({ ...intent, askId, id: randomUUID() });
    for (; !this.left.signal.aborted; await sleep(200)) {
      const response = await this.call(`cards/${key}/replies`, body).catch(() => null);
      const text = await response?.text().catch(() => '');
      if (!response || response.status >= 500) continue;
      if (response.ok) this.acknowledged.add(`${key} ${askId}`);
      else this.refusals.push(`Card ${key} refused the reply to ${askId}: ${text}`);
      return;
    }
  }

  private call(path: string, body?: string) {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' };
    const signal = AbortSignal.timeout(15_000);
    return fetch(`${this.apiUrl}/api/${path}`, { method: body ? 'POST' : 'GET', headers, body, signal });
  }
}
