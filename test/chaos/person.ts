import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { askMark, withMark } from '../../adapters/trackers/comments.ts';
import type { CardView } from '../../domain/schemas/views.ts';
import { LABELS } from '../../domain/work-item/labels.ts';
import type { FakeGithub } from '../github/fake.ts';
import { type Barrier, once } from './barrier.ts';
import { ANSWER, BRIEF, FEEDBACK, fileOf, LATE_FEEDBACK } from './parts.ts';
import type { Subject, Subjects } from './subjects.ts';

export const BY_HAND = 'mended by hand';
/** A routine runs once at a time, so neighbours in a lane each have their own. */
export const ROUTINES = [...'abc'].flatMap((lane) => [0, 1, 2].map((nth) => `${lane}${nth}`));
const routineOf = (name: string) => `${name[0].toLowerCase()}${Number(name.slice(1)) % 3}`;

/**
 * Approves cards' contracts in the tracker, and does all else through the API. A request is sent again only until it is
 * acknowledged, so one that the factory loses leaves its card waiting for ever.
 */
export class Person {
  readonly token = randomUUID();
  apiUrl = '';
  /** By title. */
  cards = new Map<string, CardView>();
  /** The titles of the cards whose merge has to wait, and the keys of those whose merge was approved. */
  readonly delayed = new Set<string>();
  readonly queued = new Set<string>();
  /** The asks whose reply was acknowledged. */
  readonly acknowledged = new Set<string>();
  readonly refusals: string[] = [];
  private readonly seen = new Set<string>();
  private readonly left = new AbortController();

  constructor(
    private readonly github: FakeGithub,
    private readonly subjects: Subjects,
    private readonly barrier: Barrier,
  ) {}

  async attend() {
    while (!this.left.signal.aborted) {
      const listed = await this.get<CardView[]>('cards').catch(() => []);
      for (const card of listed) this.cards.set(card.title, card);
      for (const card of listed) this.consider(card);
      await sleep(400);
    }
  }

  leave = () => this.left.abort();

  file(subject: Subject) {
    const { name, kind } = subject;
    this.subjects.all.set(name, subject);
    const run = { action: 'run', inputs: { name } };
    if (kind === 'routine') this.act(name, 'run', () => this.send(`routines/${routineOf(name)}`, run));
    else this.github.issues.file({ title: name, body: BRIEF }, ['jidoka', ...(kind === 'plan' ? [LABELS.plan] : [])]);
  }

  /** Whether they step in during this card's first turn that writes. They do so once. */
  interrupts(key: string): boolean {
    const subject = this.subjects.of(this.subjects.titleOf(key));
    if (subject?.kind !== 'steered' && subject?.kind !== 'taken') return false;
    const [step, intent] =
      subject.kind === 'steered'
        ? ['feedback', { kind: 'feedback', text: FEEDBACK }]
        : ['take', { kind: 'control', action: 'take' }];
    if (this.isFirst(`${key} ${step}`)) this.act(subject.name, step, () => this.reply(key, intent));
    return true;
  }

  async get<T>(path: string): Promise<T> {
    const response = await this.call(path);
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  async reply(key: string, intent: object, askId?: string) {
    if (await this.send(`cards/${key}/replies`, { ...intent, askId })) this.acknowledged.add(`${key} ${askId}`);
  }

  private consider({ key, title, kind, ask, taken }: CardView) {
    const { issues, git } = this.github;
    const subject = this.subjects.of(title);
    if (!subject) return;
    const replies = (step: string, intent: object, phase = subject.phase) =>
      this.act(subject.name, step, () => {
        subject.phase = phase;
        return this.reply(key, intent, ask?.id);
      });
    if (taken?.branch && this.isFirst(`${key} resume`)) {
      git.commit(taken.branch, { [fileOf(key)]: BY_HAND });
      replies('resume', { kind: 'control', action: 'resume' }, 'resume');
    }

    const name = `${key} ${ask?.id}`;
    if (!ask || this.seen.has(name)) return;
    if (ask.kind === 'question') replies('answer', { kind: 'answer', text: ANSWER });
    else if (ask.kind === 'contract' && kind === 'plan') replies('approval', { kind: 'approve' });
    else if (ask.kind === 'contract') {
      if (!issues.comments(key).some((text) => text.startsWith(withMark(askMark(ask.id), '')))) return;
      issues.comment(Number(key), '/jidoka approve');
      this.acknowledged.add(name);
    } else if (ask.kind !== 'merge' || this.delayed.has(title)) return;
    else if (subject.kind === 'steered' && !subject.phase)
      replies('late feedback', { kind: 'feedback', text: LATE_FEEDBACK }, 'feedback');
    else {
      this.queued.add(key);
      this.reply(key, { kind: 'approve' }, ask.id);
    }
    this.seen.add(name);
  }

  private isFirst = (what: string) => !this.seen.has(what) && Boolean(this.seen.add(what));

  /** Its first half sends the request, and its second waits for the acknowledgement. */
  private act(name: string, step: string, request: () => Promise<unknown>) {
    let done = false;
    const end = once(() => request().then(() => (done = true)));
    const begin = once(() => Promise.race([end(), sleep(100)]));
    this.barrier.arrive({ name, step, alive: () => true, done: () => done, begin, end, needsServer: true });
  }

  private async send(path: string, fields: object): Promise<boolean> {
    const body = JSON.stringify({ ...fields, id: randomUUID() });
    for (let again = false; !this.left.signal.aborted; again = await sleep(200, true)) {
      const response = await this.call(path, body).catch(() => null);
      const text = (await response?.text().catch(() => '')) ?? '';
      // The routine that an unanswered request has started.
      if (response?.ok || (again && text.includes('is running'))) return true;
      if (!response || response.status >= 500) continue;
      this.refusals.push(`${path} refused ${body}: ${text}`);
      break;
    }
    return false;
  }

  private call(path: string, body?: string) {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' };
    const signal = AbortSignal.timeout(15_000);
    return fetch(`${this.apiUrl}/api/${path}`, { method: body ? 'POST' : 'GET', headers, body, signal });
  }
}
