import { type ChangeData, type FileData, type HunkData, parseDiff } from 'react-diff-view';
import { hashOf } from '../../domain/hash.ts';
import { revealed } from '../../domain/text/markdown.ts';
import { filePatches } from '../../domain/text/patch.ts';

/** A piece is drawn only when it nears the screen, so no patch is too long. */
const PIECE = 200;
const LONGEST_LINE = 2000;

export interface PatchedFile {
  path: string;
  type: FileData['type'];
  /** What the lines do not show, such as a rename or a new mode. */
  notes: string[];
  added: number;
  removed: number;
  pieces: HunkData[];
  /** Its part of the patch. */
  text: string;
  /** The content that each side's line numbers are of, as git names it. */
  blobs: Record<Side, string>;
  /** Changes with the file's change, and not when the base only moves its lines. */
  version: string;
}

export type Side = 'old' | 'new';

export function lineOn(side: Side, change: ChangeData): number | null {
  if (change.type === 'normal') return side === 'old' ? change.oldLineNumber : change.newLineNumber;
  return (change.type === 'delete') === (side === 'old') ? change.lineNumber : null;
}

const ESCAPES: Record<string, string> = { t: '\t', n: '\n', r: '\r' };

/** Git quotes an unusual name, and writes its bytes in octal. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  const bytes = (run: string) => Uint8Array.from(run.slice(1).split('\\'), (octal) => Number.parseInt(octal, 8));
  return name
    .slice(1, -1)
    .replace(/(?:\\[0-7]{3})+|\\(.)/g, (run, sign?: string) =>
      sign ? (ESCAPES[sign] ?? sign) : new TextDecoder().decode(bytes(run)),
    );
}

function pathIn(header: string): string {
  const moved = /^(?:rename|copy) to (.*)$/m.exec(header)?.[1];
  if (moved) return unquoted(moved);
  // Both names are the same here, so the second starts at the middle, whatever spaces they hold.
  const names = header.slice('diff --git '.length).split('\n')[0] ?? '';
  return unquoted(names.slice(Math.ceil(names.length / 2))).slice('b/'.length);
}

function readable(change: ChangeData): ChangeData {
  const rest = change.content.length - LONGEST_LINE;
  const cut = rest > 0 ? ` ⟨${rest} more characters are in the plain patch⟩` : '';
  return { ...change, content: revealed(change.content.slice(0, LONGEST_LINE)).replace(/\r(?=.)/gs, '⟨U+000D⟩') + cut };
}

function piecesOf(hunk: HunkData): HunkData[] {
  return Array.from({ length: Math.ceil(hunk.changes.length / PIECE) }, (_, nth) => ({
    ...hunk,
    content: nth === 0 ? hunk.content : '',
    changes: hunk.changes.slice(nth * PIECE, (nth + 1) * PIECE).map(readable),
  }));
}

export function fileIn(text: string, zip: boolean): PatchedFile {
  const header = text.split('\n@@', 1)[0] ?? '';
  const [file] = parseDiff(text, zip ? { nearbySequences: 'zip' } : {});
  const hunks = file?.hunks ?? [];
  const count = (type: string): number => hunks.flatMap(({ changes }) => changes).filter((c) => c.type === type).length;
  const field = (name: string): string | undefined => new RegExp(`^${name} (.*)$`, 'm').exec(header)?.[1];
  const [created, from, mode] = [field('new file mode'), field('rename from'), field('new mode')];
  const notes = [
    created && (created === '100644' ? 'new' : `new, mode ${created}`),
    field('deleted file mode') && 'deleted',
    from && `was ${unquoted(from)}`,
    mode && `mode ${field('old mode')} → ${mode}`,
    field('Binary files') && 'binary',
  ];
  const [, before = '', after = ''] = /^index (\w{7})\w*\.\.(\w{7})/m.exec(header) ?? [];
  const lines = text.slice(header.length).replace(/^@@.*$/gm, '');
  return {
    path: pathIn(header),
    type: file?.type ?? 'modify',
    notes: notes.flatMap((note) => note || []),
    added: count('insert'),
    removed: count('delete'),
    pieces: hunks.flatMap(piecesOf),
    text,
    blobs: { old: before, new: after },
    version: hashOf([notes, lines.trimEnd() || after], 12),
  };
}

/** `zip` pairs each removed line with the one that took its place, for a view side by side. */
export function filesIn(patch: string, zip: boolean): PatchedFile[] {
  return filePatches(patch)
    .filter((text) => text.startsWith('diff --git '))
    .map((text) => fileIn(text, zip));
}
