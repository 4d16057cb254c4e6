import type { Client } from '@temporalio/client';
import PQueue from 'p-queue';

/** Temporal lets a workflow have ten updates under way, from all workers. Beyond that they keep aborting each other. */
const UPDATES_AT_ONCE = 2;

interface Asker<Question, Answer> {
  question: Question;
  signal?: AbortSignal;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/** Questions to one workflow. Those that have to wait go in one update, so a crowd of cards costs it few tasks. */
export class Batches<Question, Answer> {
  private readonly updates = new PQueue({ concurrency: UPDATES_AT_ONCE });
  private readonly waiting: Asker<Question, Answer>[] = [];

  constructor(
    private readonly client: Client,
    private readonly update: (questions: Question[]) => Promise<Answer[]>,
  ) {}

  /** A worker that is stopping answers no update, so its own activities stop waiting at their `signal`. */
  ask(question: Question, signal?: AbortSignal): Promise<Answer> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener('abort', () => reject(signal.reason));
      this.waiting.push({ question, signal, resolve, reject });
      void this.updates.add(() => this.send());
    });
  }

  private async send(): Promise<void> {
    const batch = this.waiting.splice(0).filter(({ signal }) => !signal?.aborted);
    if (batch.length === 0) return;
    const unwanted = new AbortController();
    for (const { signal } of batch)
      signal?.addEventListener('abort', () => batch.every((asker) => asker.signal?.aborted) && unwanted.abort());
    try {
      const questions = batch.map(({ question }) => question);
      const answers = await this.client.withAbortSignal(unwanted.signal, () => this.update(questions));
      for (const [at, answer] of answers.entries()) batch[at]?.resolve(answer);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }
}
