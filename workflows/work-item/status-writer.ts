import { condition, log } from '@temporalio/workflow';
import type { ControlActivities } from '../../activities/types.ts';
import type { CardOrPlan } from '../../domain/card-or-plan.ts';
import { statusMark } from '../../domain/overview/views.ts';
import { backoff } from '../../domain/policy.ts';
import { foundRedBase } from '../../domain/work-item/holds.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { faultOf, onControl } from '../calls.ts';
import type { StatusWriterState } from './state.ts';

type Target = keyof StatusWriterState['told'];

/** A step that has just begun gets the workers first, and steps that end within this time share one write. */
const LULL = 500;

/** The card that finds set-up broken has had no turn, but all the others wait behind its ask. */
const hasNews = (card: CardOrPlan): boolean =>
  card.spend.turnsTaken > 0 || card.replies.length > 0 || foundRedBase(card);

/** Keeps the tracker and the chat up to date beside the pipeline, which never waits for either. */
export class StatusWriter {
  private mark = '';
  private working = false;
  private stopped = false;
  private readonly writing = new Set<Target>();

  constructor(
    private readonly card: () => CardOrPlan,
    private readonly state: StatusWriterState,
  ) {}

  notice(working: boolean): void {
    const card = this.card();
    const releasing = card.kind === 'card' && card.merge.release?.state === 'waiting';
    // The ending follows at once, unless something is in its way.
    if (card.outcome && !card.display.ask && !releasing) return;
    this.mark = statusMark(card, working);
    this.working = working;
    for (const target of ['tracker', ...(card.settings.policy.chat ? ['chat'] : [])] as Target[]) {
      if (!this.writing.has(target) && !this.stopped) this.catchUp(target);
    }
  }

  resume(): void {
    this.stopped = false;
  }

  async stop(): Promise<void> {
    this.stopped = true;
    await condition(() => this.writing.size === 0);
  }

  /** The tracker has to take the ending, or the card would start again. The chat gets the policy's attempts. */
  async writeEnding(): Promise<void> {
    await this.stop();
    const { policy } = this.card().settings;
    try {
      await this.write('tracker', true);
    } catch (error) {
      this.resume();
      throw error;
    }
    for (
      let attempt = 1;
      policy.chat && !(await this.tryWrite('chat', true)) && attempt < policy.retry.attempts;
      attempt++
    ) {
      await condition(() => false, backoff(policy, attempt));
    }
  }

  private async catchUp(target: Target): Promise<void> {
    this.writing.add(target);
    const quiet = (this.state.quietUntil ?? 0) - Date.now();
    const isDue = (): boolean => this.stopped || hasNews(this.card());
    if (quiet > 0 && !isDue()) await condition(isDue, quiet);
    for (let faults = 0; this.state.told[target] !== this.mark; ) {
      if (this.working) await condition(() => !this.working || this.stopped, LULL);
      if (this.stopped) break;
      const { mark } = this;
      if (await this.tryWrite(target, false)) {
        this.state.told[target] = mark;
        faults = 0;
      } else await condition(() => this.stopped, backoff(this.card().settings.policy, ++faults));
    }
    this.writing.delete(target);
  }

  private async tryWrite(target: Target, ended: boolean): Promise<boolean> {
    try {
      await this.write(target, ended);
      return true;
    } catch (error) {
      log.warn(`${this.card().key}: could not write to the ${target}: ${faultOf(error).message}`);
      return false;
    }
  }

  private async write(target: Target, ended: boolean): Promise<void> {
    const { project, key, settings } = this.card();
    const id: CardId = { project, key };
    const control: ControlActivities = onControl(settings.policy, `Telling the ${target}.`);
    if (target === 'tracker') await control.report(id, ended);
    else this.state.chatMemory = await control.chat(id, this.state.chatMemory, ended);
  }
}
