import { useState } from 'react';
import type { ChangeData } from 'react-diff-view';
import { plural, revealed } from '../../domain/text/markdown.ts';
import { Badge } from '../parts/small.tsx';
import { changeComment, changeReview, isWritten, useReview } from '../state/review.ts';
import { newId } from '../state/server.ts';
import { CommentBox, editing } from './comment.tsx';
import { FindingLine, type ShownFinding } from './findings.tsx';
import type { PatchedFile } from './patch.ts';
import { Piece, type Remark } from './piece.tsx';
import { rangeOf } from './ranges.ts';

export const anchorOf = (path: string, line?: number | null): string => `at ${path}${line ? `:${line}` : ''}`;

export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="counts">
      <span className="added">+{added}</span> <span className="removed">−{removed}</span>
    </span>
  );
}

interface Props {
  runId: string;
  file: PatchedFile;
  split: boolean;
  findings: ShownFinding[];
  mayComment: boolean;
}

export function File({ runId, file, split, findings, mayComment }: Props) {
  const { path, version, blobs } = file;
  const viewed = useReview(runId, 'viewed')[path] === version;
  const comments = useReview(runId, 'comments').filter((c) => c.path === path && c.blob === blobs[c.side]);
  const [opened, setOpened] = useState<boolean | null>(null);
  const open = opened ?? !viewed;

  function mark(on: boolean): void {
    changeReview(runId, (review) => ({ viewed: { ...review.viewed, [path]: on ? version : '' } }));
    setOpened(null);
    // Closing a long file from its middle would leave the reader far below the next.
    requestAnimationFrame(() => document.getElementById(anchorOf(path))?.scrollIntoView({ block: 'nearest' }));
  }

  function pick(change: ChangeData, extend: boolean): void {
    const { id: openId, from } = editing.get() ?? {};
    const extended = extend && from && comments.find(({ id }) => id === openId);
    if (extended) {
      changeComment(runId, extended.id, rangeOf(file, from, change));
      return;
    }
    const comment = { id: newId(), text: '', ...rangeOf(file, change, change) };
    changeReview(runId, (review) => ({ comments: [...review.comments.filter(isWritten), comment] }));
    editing.set({ id: comment.id, from: change, opener: document.activeElement });
  }

  const remarks = [
    ...findings.map((finding, nth): Remark => {
      const node = (
        <p key={String(nth)} className="remark" id={anchorOf(path, finding.line ?? -1)}>
          <FindingLine finding={finding} />
        </p>
      );
      return { side: 'new', start: finding.line ?? 0, end: finding.line ?? 0, node };
    }),
    ...comments.map((comment) => ({
      ...comment,
      node: <CommentBox key={comment.id} runId={runId} comment={comment} />,
    })),
  ];
  const written = comments.filter(isWritten).length;

  return (
    <div className="panel patched" id={anchorOf(path)}>
      <div className="file-bar">
        <button type="button" className="quiet key" aria-expanded={open} onClick={() => setOpened(!open)}>
          {revealed(path)}
        </button>
        <span className="grow">
          {file.notes.map((note) => (
            <Badge key={note}>{revealed(note)}</Badge>
          ))}
          {written > 0 && <Badge tone="blue">{plural(written, 'comment')}</Badge>}
        </span>
        <Counts {...file} />
        <label>
          <input
            type="checkbox"
            aria-label={`Viewed ${path}`}
            checked={viewed}
            onChange={(e) => mark(e.target.checked)}
          />
          Viewed
        </label>
      </div>
      {open &&
        file.pieces.map((hunk, nth) => (
          <Piece key={String(nth)} {...{ file, hunk, split, remarks }} onPick={mayComment ? pick : undefined} />
        ))}
    </div>
  );
}
