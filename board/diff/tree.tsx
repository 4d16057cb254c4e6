import { useMemo, useState } from 'react';
import { revealed } from '../../domain/text/markdown.ts';
import { usePaged } from '../parts/small.tsx';
import type { PatchedFile } from './patch.ts';

/** With more files than this, folders start closed. */
const OPEN_UP_TO = 100;

interface Props {
  files: PatchedFile[];
  isViewed(file: PatchedFile): boolean;
  onJump(path: string): void;
}

export function FileTree(props: Props) {
  const [open, setOpen] = useState(() => matchMedia('(min-width: 1200px)').matches);
  return (
    <details className="panel tree" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Files</summary>
      {open && <Entries {...props} within="" startsOpen={props.files.length <= OPEN_UP_TO} />}
    </details>
  );
}

/** The files by the entry of the folder `within` that holds them. A folder's name ends in a slash. */
function entriesOf(files: PatchedFile[], within: string): [string, PatchedFile[]][] {
  const entries = new Map<string, PatchedFile[]>();
  for (const file of files) {
    const [name = ''] = /^[^/]*\/?/.exec(file.path.slice(within.length)) ?? [];
    if (!entries.get(name)?.push(file)) entries.set(name, [file]);
  }
  return [...entries].map(([name, held]) => {
    // A folder that holds only a folder takes one row with it.
    const [only, ...others] = name.endsWith('/') ? entriesOf(held, within + name) : [];
    return [only?.[0].endsWith('/') && others.length === 0 ? name + only[0] : name, held];
  });
}

type Level = Props & { within: string; startsOpen: boolean };

function Entries(level: Level) {
  const { files, within, isViewed, onJump } = level;
  const entries = useMemo(() => entriesOf(files, within), [files, within]);
  const [shown, more] = usePaged(entries, 100);
  return (
    <>
      <ul>
        {shown.map(([name, held]) => (
          <li key={name}>
            {name.endsWith('/') ? (
              <Folder {...level} name={name} files={held} within={within + name} alone={entries.length === 1} />
            ) : (
              <button type="button" className="quiet entry" title={within + name} onClick={() => onJump(within + name)}>
                <span className="grow">{revealed(name)}</span>
                {held.every(isViewed) && <Tick />}
              </button>
            )}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

const Tick = () => (
  <span className="added" role="img" aria-label="viewed">
    ✓
  </span>
);

function Folder({ name, alone, ...level }: Level & { name: string; alone: boolean }) {
  const [opened, setOpened] = useState<boolean | null>(null);
  const open = opened ?? (level.startsOpen || alone);
  return (
    <>
      <button type="button" className="quiet entry" aria-expanded={open} title={name} onClick={() => setOpened(!open)}>
        <span className="grow">{revealed(name)}</span>
        {level.files.every(level.isViewed) ? <Tick /> : level.files.length}
      </button>
      {open && <Entries {...level} />}
    </>
  );
}
