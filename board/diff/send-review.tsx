import { useState } from 'react';
import type { CardView } from '../../domain/schemas/views.ts';
import { lineCommentsText, linesText } from '../../domain/text/line-comments.ts';
import { plural, revealed } from '../../domain/text/markdown.ts';
import { Dialog, Field, useDraft } from '../parts/forms.tsx';
import { Plain } from '../parts/prose.tsx';
import { replyTo, useFeedback } from '../parts/replies.tsx';
import { Badge, Button } from '../parts/small.tsx';
import { type Comment, isWritten, removeComments, useReview } from '../state/review.ts';
import type { PatchedFile } from './patch.ts';

interface Props {
  card: CardView;
  /** Every file that a comment may be on. */
  files: PatchedFile[];
}

/** The unsent comments, which go to the agent as one feedback. */
export function ReviewBar({ card, files }: Props) {
  const comments = useReview(card.life, 'comments').filter(isWritten);
  const [sending, setSending] = useState(false);
  if (comments.length === 0 && !sending) return null;
  return (
    <div className="panel review-bar">
      <span className="grow">{plural(comments.length, 'comment')} not sent yet</span>
      <Button className="primary" onClick={() => setSending(true)}>
        Finish the review
      </Button>
      {sending && <ReviewDialog card={card} files={files} comments={comments} onClose={() => setSending(false)} />}
    </div>
  );
}

function ReviewDialog({ card, files, comments, onClose }: Props & { comments: Comment[]; onClose(): void }) {
  const [summary, setSummary] = useDraft(`review ${card.life}`);
  const [askId] = useState(card.ask?.id);
  const { feedbackOf, followsUp } = useFeedback(card);
  const inOrder = comments.toSorted((a, b) => a.path.localeCompare(b.path) || a.start - b.start);
  const isCurrent = ({ path, side, blob }: Comment): boolean =>
    files.some((f) => f.path === path && f.blobs[side] === blob);

  async function send(): Promise<void> {
    if (comments.length === 0) throw new Error('The review has no comments left.');
    await replyTo(card, feedbackOf(lineCommentsText(summary, inOrder)), askId);
    removeComments(
      card.life,
      comments.map(({ id }) => id),
    );
    setSummary('');
  }

  return (
    <Dialog
      title={`Review of ${card.key}`}
      submit={followsUp ? 'File a follow-up' : 'Send the review'}
      onSubmit={send}
      onClose={onClose}
    >
      <Field label="Anything about the whole change?" rows={3} optional value={summary} onChange={setSummary} />
      <ul className="panel rows">
        {inOrder.map((comment) => (
          <li key={comment.id}>
            <div className="grow">
              <span className="key">
                {revealed(comment.path)}, {linesText(comment)}
              </span>{' '}
              {!isCurrent(comment) && <Badge tone="amber">on an earlier version</Badge>}
              <Plain text={comment.text} />
            </div>
            <Button className="quiet" onClick={() => removeComments(card.life, [comment.id])}>
              Delete
            </Button>
          </li>
        ))}
      </ul>
      <p className="faint">
        {followsUp && 'This card is merged. '}The agent gets each comment with its file, its lines and its hunk.
      </p>
    </Dialog>
  );
}
