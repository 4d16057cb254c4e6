import { log } from '@temporalio/activity';
import { PermanentError } from '../../domain/faults.ts';
import type { Conversation, TrackerReply } from '../../domain/ports/tracker.ts';
import { viewOf } from '../../domain/reports/views.ts';
import { COMMENT_HELP } from '../../domain/text/commands.ts';
import { refusal } from '../../domain/text/refusals.ts';
import { judgeLate } from '../../domain/work-item/follow-up.ts';
import type { Intent, Reply } from '../../domain/work-item/reply.ts';
import type { WatchOrder } from '../types.ts';
import { type Control, forEach } from './control.ts';
import { takeOne } from './intake.ts';

/** Turns people's comments into signals, each card's in order, and tells each whose comment did nothing. */
export async function relayComments(
  control: Control,
  order: WatchOrder,
  conversation: Conversation,
  replies: TrackerReply[],
): Promise<void> {
  await forEach([...new Set(replies.map(({ key }) => key))], async (key) => {
    const notes = new Map<string, string>();
    for (const reply of replies.filter((each) => each.key === key)) {
      const text = await relay(control, order, reply);
      // A stranger is told once on each card, so that nobody can make the factory spend its quota on answers.
      if (text) notes.set(reply.allowed ? reply.id : `stranger ${reply.author}`, text);
    }
    for (const [id, text] of notes) {
      await conversation.ensureComment(key, { id, text }).catch((error: unknown) => {
        // A note that will never be taken, as on a locked issue, must not hold the cursor back for ever.
        if (!(error instanceof PermanentError)) throw error;
        log.warn(`${order.project}: could not answer a comment on ${key}: ${control.mask(error.message)}`);
      });
    }
  });
}

async function relay(control: Control, order: WatchOrder, comment: TrackerReply): Promise<string | null> {
  const { gateway } = control;
  const { project } = order;
  const { key, intent, author } = comment;
  const card = await gateway.look({ project, key });
  if (!comment.allowed) return card?.running ? refusal.stranger(author) : null;
  if (!card) {
    const source = await control.project(project).tracker.read(key);
    // An issue that was never handed to this project may be another's.
    if (!source || source.state === 'withdrawn') return null;
    if (source.state !== 'open') return refusal.forgotten(key);
    // The tracker's list can lag behind its comments.
    await takeOne(control, order, source);
  }
  if (!intent) return COMMENT_HELP;

  const reply = replyIn(comment, intent);
  const outcome = await gateway.reply({ project, key }, reply);
  // Throwing keeps the cursor where it is. The card takes the same id only once.
  if (outcome?.status === 'queued') throw new Error(`${key} has not processed a comment yet.`);
  if (outcome) return outcome.status === 'refused' ? outcome.text : null;

  const ended = await gateway.state({ project, key });
  const late = judgeLate(viewOf(ended), ended.replies, reply);
  if ('status' in late) return late.status === 'refused' ? late.text : null;
  return `Filed as the follow-up ${(await control.project(project).tracker.ensureCard(late.followUp)).key}.`;
}

/** A comment's command as a reply. It has the comment's id, so it may be relayed any number of times. */
export function replyIn({ id, author, askId: shown }: TrackerReply, intent: Intent): Reply {
  // Feedback and a cancel are about the card, whatever it was asking when they were written.
  const aboutTheCard = intent.kind === 'feedback' || (intent.kind === 'control' && intent.action === 'cancel');
  const askId = aboutTheCard ? null : (shown ?? (intent.kind === 'control' ? 'none' : null));
  return { ...intent, id, askId, by: { name: author, via: 'tracker' } };
}
