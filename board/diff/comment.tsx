import { type KeyboardEvent, useEffect, useRef, useState } from 'react';
import type { ChangeData } from 'react-diff-view';
import { linesText } from '../../domain/text/line-comments.ts';
import { Plain } from '../parts/prose.tsx';
import { Button } from '../parts/small.tsx';
import { createStore } from '../state/page.ts';
import { type Comment, changeComment, isWritten, removeComments } from '../state/review.ts';

const SAVE_AFTER = 400;

/** The comment that is being written, the line where it began, and what gets the focus afterwards. */
export const editing = createStore<{ id: string; from?: ChangeData; opener?: Element | null } | null>(null);

interface Props {
  runId: string;
  comment: Comment;
}

export function CommentBox({ runId, comment }: Props) {
  const { id, text } = comment;
  if (editing.use((open) => open?.id === id)) return <Editor runId={runId} comment={comment} />;
  return (
    <div className="remark">
      <p className="meta">
        <span className="grow">Your comment on {linesText(comment)}, not sent yet</span>
        <Button className="quiet" onClick={() => editing.set({ id })}>
          Edit
        </Button>
        <Button className="quiet" onClick={() => removeComments(runId, [id])}>
          Delete
        </Button>
      </p>
      <Plain text={text} />
    </div>
  );
}

function Editor({ runId, comment }: Props) {
  const { id } = comment;
  const [text, setText] = useState(comment.text);
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => field.current?.focus(), []);
  // Saving draws the diff again, which is too slow for every key.
  useEffect(() => {
    const timer = setTimeout(() => changeComment(runId, id, { text }), SAVE_AFTER);
    return () => clearTimeout(timer);
  }, [runId, id, text]);

  function close(keep: boolean): void {
    const opener = editing.get()?.opener;
    if (keep && isWritten({ ...comment, text })) changeComment(runId, id, { text });
    else removeComments(runId, [id]);
    editing.set(null);
    if (opener instanceof HTMLElement) opener.focus();
  }

  function closeOnKey({ key, ctrlKey, metaKey }: KeyboardEvent): void {
    if (key === 'Escape' || (key === 'Enter' && (ctrlKey || metaKey))) close(true);
  }

  return (
    <div className="remark stack">
      <label className="field">
        Your comment on {linesText(comment)}
        <textarea
          ref={field}
          rows={3}
          value={text}
          onChange={({ target }) => setText(target.value)}
          onBlur={() => changeComment(runId, id, { text })}
          onKeyDown={closeOnKey}
        />
      </label>
      <div className="buttons">
        <Button className="primary" onClick={() => close(true)}>
          Add to the review
        </Button>
        <Button onClick={() => close(false)}>Delete</Button>
        <span className="faint hint">
          For a range, <span className="with-mouse">Shift-click</span>
          <span className="with-touch">tap</span> another line's number.
        </span>
      </div>
    </div>
  );
}
