// A live check's card on its way, one line for each thing that it proves.
import { setTimeout as sleep } from 'node:timers/promises';
import { failure, ok, warning } from '../../../adapters/diagnosis.ts';
import type { JidokaClient } from '../../../api/client.ts';
import { short } from '../../../domain/card/work.ts';
import { messageOf, PermanentError } from '../../../domain/faults.ts';
import type { CardRecord } from '../../../domain/overview/record.ts';
import type { Diagnosis } from '../../../domain/ports/adapter.ts';
import type { PullRequests } from '../../../domain/ports/code-host.ts';
import { durationText, plural } from '../../../domain/text/markdown.ts';
import { mergeOf } from '../../../domain/work-item/state.ts';
import type { Plan } from './plan.ts';
import type { Call, Ports } from './ports.ts';
import type { ScratchBranch } from './scratch-branch.ts';
import { CARD_BODY } from './script.ts';

const PATIENCE = 2 * 60_000;
const PATIENCE_WITH_PEOPLE = 5 * 60_000;

export interface Observer {
  /** Ends the check at its next wait. The clean-up still runs. */
  signal: AbortSignal;
  report(line: Diagnosis): void;
  /** Asks a person to do something, and resolves if they would rather skip it. Without it, the check approves by itself. */
  invite?(request: string, until: AbortSignal): Promise<void>;
}

/** A step has failed and has said so. */
export class Stopped extends Error {}

const FIX = {
  tracker: "Let Jidoka's account create, label, move and comment on issues, then run the check again.",
  chat: "Let Jidoka's app post in the channel and read its history, then run the check again.",
  pull: "Let Jidoka's account push branches, and open and review pull requests, then run the check again.",
  checks: "Let Jidoka's account read checks and commit statuses, or set `checks: 'none'`.",
  reply: "Comment from an account that is among `approvers`, and let Jidoka's account read comments.",
};

/** Reports the job's line. If the job throws, that is reported with `fix`, and the check stops. */
export async function step(
  { signal, report }: Observer,
  subject: string,
  fix: string,
  job: () => Promise<string | Omit<Diagnosis, 'subject'>>,
): Promise<void> {
  signal.throwIfAborted();
  try {
    const done = await job();
    report(typeof done === 'string' ? ok(subject, done) : { ...done, subject });
  } catch (error) {
    signal.throwIfAborted();
    report(failure(subject, messageOf(error), fix));
    throw new Stopped();
  }
}

/** For a step that the card can do without. */
function goOn(error: unknown): false {
  if (error instanceof Stopped) return false;
  throw error;
}

export class Steps {
  private key = '';

  constructor(
    private readonly plan: Plan,
    private readonly client: JidokaClient,
    private readonly ports: Ports,
    private readonly scratch: ScratchBranch,
    private readonly observer: Observer,
  ) {}

  async run(): Promise<void> {
    const { tracker, codeHost, chat } = this.ports;
    await this.file();
    await this.step('contract', FIX.tracker, async () => {
      await this.until('the ask in the tracker', ['report'], () => this.ports.shown.report?.ask?.kind === 'contract');
      return 'The card shows its contract, and asks for approval.';
    });
    const chats = chat && (await this.inChat('contract', 'The thread shows the ask.').then(() => true, goOn));
    await this.approve('contract', tracker.conversation && this.ports.card?.url, 'replies');
    await this.step('change', FIX.pull, async () => {
      await this.until('the change', [], ({ ask }) => ask?.kind === 'merge');
      const { pull, worked } = this.ports;
      const finding = worked.has('findings') ? ', with a finding at its line' : '';
      return `The work is pushed and has passed its gate.${pull ? ` Opened ${pull.url}${finding}.` : ''}`;
    });
    if (codeHost.pullRequests) await this.readChecks(codeHost.pullRequests).catch(goOn);
    await this.approve('merge', this.ports.pull?.url, 'pulls');
    await this.merge();
    await this.step('ending', FIX.tracker, async () => {
      await this.until('the ending in the tracker', ['report'], () => this.ports.shown.report?.stage === 'done');
      const state = (await tracker.read(this.key))?.state ?? 'gone';
      if (state !== 'done') throw new Error(`The tracker took the ending, but ${this.key} reads back as ${state}.`);
      return `The tracker shows ${this.key} as done.`;
    });
    if (chats) await this.inChat('done', 'The thread shows the merge.');
  }

  private step(subject: string, fix: string, job: Parameters<typeof step>[3]): Promise<void> {
    return step(this.observer, subject, fix, job);
  }

  /** Gives up when the card parks or is dropped, and when one of `calls` is refused for good. */
  private async until(
    what: string,
    calls: Call[],
    holds: (card: CardRecord) => unknown,
    patience = PATIENCE,
  ): Promise<CardRecord> {
    const { signal } = this.observer;
    for (const deadline = Date.now() + patience; ; await sleep(500, null, { signal })) {
      const card = await this.client.details({ key: this.key });
      if (await holds(card)) return card;
      if (card.ask?.kind === 'park') throw new Error(card.ask.text);
      if (card.stage === 'dropped') throw new Error(`The card was dropped. ${card.status}`);
      const fault = calls.map((call) => this.ports.faults.get(call)).find(Boolean);
      if (fault instanceof PermanentError) throw fault;
      if (Date.now() > deadline)
        throw new Error(`No sign of ${what} in ${durationText(patience)}. ${fault ? messageOf(fault) : card.status}`);
    }
  }

  private async file(): Promise<void> {
    const { title, extraLabels, label } = this.plan;
    await this.step('card', FIX.tracker, async () => {
      const { key, url } = await this.client.add({ title, body: CARD_BODY, labels: extraLabels });
      this.key = key;
      return label ? `Filed ${key}: ${url}` : 'Filed in a temporary folder.';
    });
    if (!label) return;
    await this.step('poll', "Let Jidoka's account search the project's issues.", async () => {
      const isListed = async (): Promise<boolean> => {
        if ((await this.ports.tracker.list()).some(({ key }) => key === this.key)) return true;
        // A search index can lag, and each list costs quota.
        return sleep(5000, false, { signal: this.observer.signal });
      };
      await this.until(`${this.key} among the open cards`, [], isListed);
      return 'The tracker lists it by its label.';
    });
  }

  private inChat(awaited: 'contract' | 'done', text: string): Promise<void> {
    const { shown } = this.ports;
    return this.step('chat', FIX.chat, async () => {
      await this.until('the message', ['thread'], () =>
        [shown.thread?.ask?.kind, shown.thread?.stage].includes(awaited),
      );
      return text;
    });
  }

  /** `place` is where a person can approve, and `call` is how the factory would hear of that. */
  private approve(kind: 'contract' | 'merge', place: string | null | undefined, call: Call): Promise<void> {
    const { invite } = this.observer;
    const approvalOf = (card: CardRecord) => card[`${kind}Approval`];
    return this.step(`${kind} approval`, FIX.reply, async () => {
      const over = new AbortController();
      let skipped = !invite || !place;
      if (place) await this.until('an answer from the service', [call], () => this.ports.worked.has(call));
      if (!skipped) {
        const skip = (): boolean => (skipped = true);
        invite?.(`Comment \`/jidoka approve\` on ${place}`, over.signal).then(skip, skip);
      }
      const card = await this.until(
        'your comment',
        [call],
        (now) => approvalOf(now) || (skipped && now.ask?.kind === kind),
        PATIENCE_WITH_PEOPLE,
      ).finally(() => over.abort());
      const approval = approvalOf(card);
      if (approval) return `Heard ${approval.by.name} approve, in the ${approval.by.via}.`;
      const { status, text } = await this.client.reply(card, { kind: 'approve' }, { askId: card.ask?.id });
      if (status === 'refused') throw new Error(text);
      return `Given by the check itself.${place ? ' Comments can be read, but no reply from a person was tried.' : ''}`;
    });
  }

  private async readChecks(pulls: PullRequests): Promise<void> {
    if (this.plan.project.options.checks === 'none') return;
    const { signal } = this.observer;
    await this.step('hosted checks', FIX.checks, async () => {
      await pulls.requiredChecks(this.plan.branch);
      // A rule for every branch may hold the merge until they have ended.
      for (const deadline = Date.now() + PATIENCE; ; await sleep(3000, null, { signal })) {
        const checks = await pulls.checks(this.ports.pull?.head ?? '');
        const pending = checks.filter(({ state }) => state === 'pending').map(({ name }) => name);
        if (pending.length === 0) return `They can be read. The scratch branch has ${plural(checks.length, 'check')}.`;
        if (Date.now() > deadline)
          return warning(
            '',
            `They can be read, but ${pending.join(', ')} did not end.`,
            'See whether a runner takes it.',
          );
      }
    });
  }

  private merge(): Promise<void> {
    const { branch } = this.plan;
    const fix = `Let Jidoka's account merge. Where a rule covers every branch, exempt the check's, or meet it when the check asks for the merge approval.`;
    return this.step('merge', fix, async () => {
      const commit = mergeOf(await this.until('the merge', [], mergeOf))?.commit ?? '';
      const tip = await this.scratch.tip();
      if (tip !== commit) throw new Error(`The code host reported ${commit} as merged, but ${branch} is at ${tip}.`);
      return `Merged into ${branch} as ${short(commit)}.`;
    });
  }
}
