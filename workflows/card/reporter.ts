import { condition, log } from '@temporalio/workflow';
import type { ControlActivities } from '../../activities/types.ts';
import type { Card } from '../../domain/card/state.ts';
import { reportMark } from '../../domain/card/view.ts';
import { backoff } from '../../domain/policy.ts';
import type { CardId } from '../../domain/work-item/names.ts';
import { faultOf, onControl } from '../calls.ts';

type Mirror = 'tracker' | 'chat';

/** A step that has just begun gets the workers first, and steps that end within this time share one write. */
const LULL = 500;

export interface MirrorState {
  /** The mark of what each was last told. */
  told: Record<Mirror, string>;
  chatMemory: string | null;
}

/** Keeps the tracker and the chat up to date beside the pipeline, which never waits for either. */
export class Mirrors {
  private mark = '';
  private working = false;
  private stopped = false;
  private readonly writing = new Set<Mirror>();

  constructor(
    private readonly card: () => Card,
    private readonly state: MirrorState,
  ) {}

  notice(working: boolean): void {
    const card = this.card();
    // The ending follows at once, unless something is in its way.
    if ((card.merged || card.dropped) && !card.ask && card.release?.state !== 'waiting') return;
    this.mark = reportMark(card, working);
    this.working = working;
    for (const mirror of ['tracker', ...(card.settings.policy.chat ? ['chat'] : [])] as Mirror[]) {
      if (!this.writing.has(mirror) && !this.stopped) this.catchUp(mirror);
    }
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
      this.stopped = false;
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

  private async catchUp(mirror: Mirror): Promise<void> {
    this.writing.add(mirror);
    for (let faults = 0; this.state.told[mirror] !== this.mark; ) {
      if (this.working) await condition(() => !this.working || this.stopped, LULL);
      if (this.stopped) break;
      const { mark } = this;
      if (await this.tryWrite(mirror, false)) {
        this.state.told[mirror] = mark;
        faults = 0;
      } else await condition(() => this.stopped, backoff(this.card().settings.policy, ++faults));
    }
    this.writing.delete(mirror);
  }

  private async tryWrite(mirror: Mirror, ended: boolean): Promise<boolean> {
    try {
      await this.write(mirror, ended);
      return true;
    } catch (error) {
      log.warn(`${this.card().key}: could not write to the ${mirror}: ${faultOf(error).message}`);
      return false;
    }
  }

  private async write(mirror: Mirror, ended: boolean): Promise<void> {
    const { project, key, settings } = this.card();
    const id: CardId = { project, key };
    const control: ControlActivities = onControl(settings.policy, `Telling the ${mirror}.`);
    if (mirror === 'tracker') await control.report(id, ended);
    else this.state.chatMemory = await control.chat(id, this.state.chatMemory, ended);
  }
}
