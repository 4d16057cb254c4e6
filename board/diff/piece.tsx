import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef, useState } from 'react';
import { type ChangeData, Diff, getChangeKey, type HunkData, type RenderGutter } from 'react-diff-view';
import { linesText } from '../../domain/text/line-comments.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { tokensOf } from './colours.ts';
import { lineOn, type PatchedFile, type Side } from './patch.ts';

const LINE_HEIGHT = 19;
const HEADER_HEIGHT = 24;

/** A finding or a comment, which is shown below the last of its lines. */
export interface Remark {
  side: Side;
  start: number;
  end: number;
  node: ReactNode;
}

interface Props {
  file: PatchedFile;
  hunk: HunkData;
  split: boolean;
  remarks: Remark[];
  /** Absent for someone who may not comment. `extend`: the line is the other end of the open comment. */
  onPick?(change: ChangeData, extend: boolean): void;
}

/** Lines of a file, drawn only while they are near the screen. */
export function Piece(props: Props) {
  const { hunk, remarks } = props;
  const box = useRef<HTMLDivElement>(null);
  const [near, setNear] = useState(false);
  const [height, setHeight] = useState(hunk.changes.length * LINE_HEIGHT + (hunk.content ? HEADER_HEIGHT : 0));
  useEffect(() => {
    function notice(entries: IntersectionObserverEntry[]): void {
      for (const { isIntersecting, boundingClientRect } of entries) {
        setNear(isIntersecting);
        if (!isIntersecting && boundingClientRect.height > 0) setHeight(boundingClientRect.height);
      }
    }
    const watcher = new IntersectionObserver(notice, { rootMargin: '2000px' });
    if (box.current) watcher.observe(box.current);
    return () => watcher.disconnect();
  }, []);
  const drawn = near || remarks.some(({ side, end }) => hunk.changes.some((change) => lineOn(side, change) === end));
  return (
    <div ref={box} style={drawn ? undefined : { height }}>
      {drawn && <Lines {...props} />}
    </div>
  );
}

/** A piece is one stop for Tab. The arrows move between the lines. */
function moveByArrow(event: KeyboardEvent<HTMLElement>): void {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  event.preventDefault();
  const lines = [...document.querySelectorAll<HTMLElement>('.diff-gutter button')];
  lines[lines.indexOf(event.currentTarget) + by]?.focus();
}

function Lines({ file, hunk, split, remarks, onPick }: Props) {
  const tokens = useMemo(() => tokensOf(file, hunk), [file, hunk]);

  const widgets: Record<string, ReactNode> = {};
  const selected: string[] = [];
  for (const change of hunk.changes) {
    const covering = remarks.filter(({ side, start, end }) => {
      const line = lineOn(side, change);
      return line !== null && line >= start && line <= end;
    });
    const ending = covering.filter(({ side, end }) => lineOn(side, change) === end);
    if (covering.length > 0) selected.push(getChangeKey(change));
    if (ending.length > 0) widgets[getChangeKey(change)] = ending.map(({ node }) => node);
  }

  const renderGutter: RenderGutter = ({ change, side, renderDefault }) => {
    const line = lineOn(side, change);
    if (!onPick || line === null || (change.type === 'normal' && side === 'old')) return renderDefault();
    return (
      <button
        type="button"
        aria-label={`Comment on ${linesText({ side, start: line, end: line })}`}
        tabIndex={change === hunk.changes[0] ? 0 : -1}
        onKeyDown={(event) => {
          moveByArrow(event);
          if (event.key !== 'Enter') return;
          event.preventDefault();
          onPick(change, event.shiftKey);
        }}
        // A phone has no Shift key.
        onClick={({ shiftKey }) => onPick(change, shiftKey || matchMedia('(pointer: coarse)').matches)}
      >
        {line}
      </button>
    );
  };

  return (
    <>
      {hunk.content && <div className="hunk">{revealed(hunk.content)}</div>}
      <Diff
        viewType={split ? 'split' : 'unified'}
        diffType={file.type}
        hunks={[hunk]}
        tokens={tokens}
        widgets={widgets}
        selectedChanges={selected}
        renderGutter={renderGutter}
      />
    </>
  );
}
