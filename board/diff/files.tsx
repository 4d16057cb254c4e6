import { useEffect, useMemo, useState } from 'react';
import { Button } from '../parts/small.tsx';
import { matches } from '../state/page.ts';
import { useReview } from '../state/review.ts';
import { anchorOf, File } from './file.tsx';
import { FindingList, type ShownFinding } from './findings.tsx';
import type { PatchedFile } from './patch.ts';
import { FileTree } from './tree.tsx';

/** Only one page of files is ever drawn, so their number does not matter. */
const PAGE = 50;

interface Props {
  runId: string;
  files: PatchedFile[];
  split: boolean;
  findings: ShownFinding[];
  /** The findings are of this change. Lines have moved since an earlier review, so its findings are only listed. */
  current: boolean;
  mayComment: boolean;
}

/** The findings, the tree, and a page of the files that pass the filter. */
export function Files({ runId, files, split, findings, current, mayComment }: Props) {
  const marks = useReview(runId, 'viewed');
  const [filter, setFilter] = useState('');
  const [wanted, setPage] = useState(0);
  const [target, setTarget] = useState<{ path: string; line?: number | null } | null>(null);
  const found = useMemo(() => (filter ? files.filter(({ path }) => matches(filter, path)) : files), [files, filter]);
  const page = Math.min(wanted, Math.max(0, Math.ceil(found.length / PAGE) - 1));
  const [start, end] = [page * PAGE, Math.min(found.length, (page + 1) * PAGE)];
  const isViewed = ({ path, version }: PatchedFile): boolean => marks[path] === version;

  function jumpTo(path: string, line?: number | null): void {
    const among = found.some((file) => file.path === path) ? found : files;
    const at = among.findIndex((file) => file.path === path);
    if (at < 0) return;
    if (among === files) setFilter('');
    setPage(Math.floor(at / PAGE));
    setTarget({ path, line });
  }
  useEffect(() => {
    const file = target && document.getElementById(anchorOf(target.path));
    const remark = target?.line ? document.getElementById(anchorOf(target.path, target.line)) : null;
    file?.querySelector('button')?.focus({ preventScroll: true });
    if (!file?.parentElement) return;
    // The pieces above it take their true height only as they are drawn.
    const watcher = new ResizeObserver(() => (remark ?? file).scrollIntoView({ block: remark ? 'center' : 'start' }));
    watcher.observe(file.parentElement);
    const stop = (): void => watcher.disconnect();
    const ends = new AbortController();
    for (const own of ['wheel', 'pointerdown', 'keydown']) addEventListener(own, stop, { signal: ends.signal });
    return () => {
      ends.abort();
      stop();
    };
  }, [target]);

  const pager = found.length > PAGE && (
    <div className="meta pager">
      <Button disabled={start === 0} onClick={() => jumpTo(found[start - PAGE]?.path ?? '')}>
        Earlier files
      </Button>
      <span>
        {start + 1} to {end} of {found.length}
      </span>
      <Button disabled={end === found.length} onClick={() => jumpTo(found[end]?.path ?? '')}>
        Later files
      </Button>
    </div>
  );

  return (
    <>
      <FindingList findings={findings} current={current} onJump={jumpTo} />
      {files.length > 1 && (
        <div className="meta">
          <input
            type="search"
            aria-label="Filter files"
            placeholder="Filter files"
            value={filter}
            onChange={(event) => {
              setFilter(event.target.value);
              setPage(0);
            }}
          />
          <span className="grow">
            {files.filter(isViewed).length} of {files.length} viewed
          </span>
          {pager}
        </div>
      )}
      <div className="files">
        {files.length > 1 && <FileTree files={found} isViewed={isViewed} onJump={jumpTo} />}
        <div className="stack">
          {found.slice(start, end).map((file) => (
            <File
              key={`${file.path} ${file.type}`}
              {...{ runId, file, split, mayComment }}
              findings={current ? findings.filter((finding) => finding.file === file.path) : []}
            />
          ))}
          {filter && found.length === 0 && <p className="empty">No file's path has that.</p>}
          {pager}
        </div>
      </div>
    </>
  );
}
