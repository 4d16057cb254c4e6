import type { TrackerReply } from '../../domain/ports/tracker.ts';
import type { Intent, Reply } from '../../domain/work-item/reply.ts';

/** A comment's command as a reply. It has the comment's id, so it may be relayed any number of times. */
export function replyIn({ id, author, askId: shown }: TrackerReply, intent: Intent): Reply {
  // Feedback and a cancel are about the card, whatever it was asking when they were written.
  const aboutTheCard = intent.kind === 'feedback' || (intent.kind === 'control' && intent.action === 'cancel');
  const askId = aboutTheCard ? null : (shown ?? (intent.kind === 'control' ? 'none' : null));
  return { ...intent, id, askId, by: { name: author, via: 'tracker' } };
}
