import { setTimeout as sleep } from 'node:timers/promises';
import { activityInfo, log } from '@temporalio/activity';
import { messageOf } from '../../domain/faults.ts';
import { hashOf } from '../../domain/hash.ts';
import { POLL_SHIFT } from '../../domain/policy.ts';
import type { Listed } from '../../domain/ports/gateway.ts';
import { withCycles } from '../../domain/work-item/blockers.ts';
import type { WatchOrder } from '../types.ts';
import { relayComments } from './comments.ts';
import type { Control } from './control.ts';
import { takeIn, tellSettings } from './intake.ts';
import { watchPulls } from './pulls.ts';

/** Temporal Cloud bills the heartbeats that would bring a cancel, but not a look at the workflow. */
const LOOK_EVERY = 1000;
/** A pass takes longer with more cards, so the rest between passes grows with them. */
const REST_PER_CARD = 10;

/** This process's last poll of each project. A workflow may begin the next before that one has ended. */
const latest = new Map<string | undefined, Promise<unknown>>();

/** The project's one poll. A cancel ends it after the pass that is under way. */
export function watch(control: Control, order: WatchOrder, signal: AbortSignal): Promise<string | null> {
  const id = activityInfo().workflowExecution?.workflowId;
  const polling = Promise.allSettled([latest.get(id)]).then(() => poll(control, order, signal));
  latest.set(id, polling);
  return polling;
}

async function poll(control: Control, order: WatchOrder, signal: AbortSignal): Promise<string | null> {
  const { project, settings } = order;
  const { tracker, codeHost } = control.project(project);
  const complaints = new Map<string, string>();
  let { cursor } = order;
  let seen: string | undefined;
  let told = false;
  let open = 0;

  /** A vendor that is down must not stop the parts that do not need it, or fill the log. */
  async function part(name: string, job: () => Promise<void>): Promise<void> {
    try {
      await job();
      complaints.delete(name);
    } catch (error) {
      const message = control.mask(messageOf(error));
      if (complaints.get(name) !== message) log.warn(`${project}: could not ${name}: ${message}`);
      complaints.set(name, message);
    }
  }

  for (const end = Date.now() + POLL_SHIFT; ; ) {
    let listing: Promise<Listed[]> | undefined;
    const running = (): Promise<Listed[]> => (listing ??= control.gateway.running(project));
    let relayed = 0;

    await part('tell the cards their settings', async () => {
      if (!told) await tellSettings(control, order, await running());
      told = true;
    });
    await part('read the tracker', async () => {
      const cards = withCycles(await tracker.list());
      open = cards.length;
      // The count tells of a card that has ended and is open again, which the tracker alone does not.
      const mark = hashOf([cards, await control.gateway.countRunning(project)]);
      if (mark === seen) return;
      // Listed after the tracker was read, so that a card that has just been added is known to be running.
      listing = undefined;
      await takeIn(control, order, cards, await running());
      seen = mark;
    });
    await part('read the comments', async () => {
      if (!tracker.conversation) return;
      const read = await tracker.conversation.replies(cursor);
      await relayComments(control, order, tracker.conversation, read.replies);
      cursor = read.cursor;
      relayed = read.replies.length;
    });
    await part('read the pull requests', async () => {
      if (codeHost.pullRequests) await watchPulls(control, order, codeHost.pullRequests, await running());
    });

    // The workflow keeps the cursor, so it is handed over as soon as losing it would matter.
    if (relayed > 0 || (cursor !== null && order.cursor === null) || Date.now() > end) return cursor;
    const due = Date.now() + Math.max(settings.policy.poll, open * REST_PER_CARD);
    do {
      await sleep(Math.max(0, Math.min(LOOK_EVERY, due - Date.now())), null, { signal }).catch(() => {});
      if (signal.aborted || !(await control.gateway.awaits(activityInfo()).catch(() => true))) return cursor;
    } while (Date.now() < due);
  }
}
